"""The master's database."""
