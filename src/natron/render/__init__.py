"""Turns templates and SLS files into text and data."""
