"""The states of `net`."""
