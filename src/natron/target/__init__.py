"""Decides which minions a target expression names."""
