"""SSH keys and known hosts."""
