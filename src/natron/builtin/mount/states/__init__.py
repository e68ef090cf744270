"""Mounted file systems, swap, and their entries in fstab."""
