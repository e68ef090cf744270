"""Destinations for job returns and events."""
