"""Watchers that turn what happens on a minion into events."""
