"""The states of `docker`."""
