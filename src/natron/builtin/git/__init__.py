"""Git checkouts and settings."""
