"""The functions of `accounts`."""
