"""The proxy daemon: many devices in one process, each an ordinary minion."""
