"""The states of `firewall`."""
