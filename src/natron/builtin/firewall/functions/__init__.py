"""The functions of `firewall`."""
