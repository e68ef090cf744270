"""The functions of `dns`."""
