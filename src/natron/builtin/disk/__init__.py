"""Block devices and their file systems."""
