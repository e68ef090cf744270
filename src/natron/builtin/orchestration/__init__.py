"""Steps that run jobs on other minions."""
