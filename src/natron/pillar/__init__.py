"""Compiles a minion's pillar."""
