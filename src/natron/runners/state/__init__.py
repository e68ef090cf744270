"""State runners: watching the event bus."""
