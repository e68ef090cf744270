"""The fleet as the master knows it."""
