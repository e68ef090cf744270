"""SELinux."""
