"""Name look-ups."""
