"""Tests written in YAML beside the states: each calls a function and makes assertions about its return."""
