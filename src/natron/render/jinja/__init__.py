"""Sandboxed Jinja with Salt's tags, filters and variables."""
