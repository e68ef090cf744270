"""The states of users and groups."""
