"""The formats and tools behind a host's settings: cron, SSH keys, mounts, the kernel and their kin."""
