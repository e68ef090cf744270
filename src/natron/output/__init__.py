"""Outputters: returns as text for people and programs."""
