"""The hosts file."""
