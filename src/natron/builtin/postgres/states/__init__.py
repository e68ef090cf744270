"""The states of `postgres`."""
