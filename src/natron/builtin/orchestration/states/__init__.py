"""The steps of an orchestration: states that act on the fleet, from the master."""
