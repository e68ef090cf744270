"""System packages and their repositories."""
