"""The states of `ssh`."""
