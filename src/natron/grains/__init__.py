"""Facts about a minion."""
