"""The time zone."""
