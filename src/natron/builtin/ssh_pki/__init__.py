"""OpenSSH's keys and certificates."""
