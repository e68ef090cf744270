"""Packet filters, each through its own command-line tool."""
