"""Functions and states with a chosen outcome."""
