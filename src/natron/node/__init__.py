"""Assembles the `Context` that every route runs functions in."""
