"""Mounts, swap and fstab."""
