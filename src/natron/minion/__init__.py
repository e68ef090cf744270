"""The minion daemon."""
