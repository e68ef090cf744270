"""State runners: orchestration, and watching the event bus."""
