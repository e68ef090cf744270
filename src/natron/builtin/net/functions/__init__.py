"""The functions of `net`."""
