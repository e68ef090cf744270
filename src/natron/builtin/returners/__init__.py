"""Returners: where copies of returns and events go."""
