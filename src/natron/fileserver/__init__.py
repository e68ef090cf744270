"""Serves `salt://` files."""
