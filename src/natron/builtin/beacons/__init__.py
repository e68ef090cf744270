"""Beacons: what watches a minion and sends events."""
