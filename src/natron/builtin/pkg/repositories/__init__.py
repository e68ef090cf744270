"""The repositories of `pkg`."""
