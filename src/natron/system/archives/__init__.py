"""Reads archives, and turns them into file steps that cannot leave their folder."""
