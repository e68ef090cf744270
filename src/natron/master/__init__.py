"""The master daemon."""
