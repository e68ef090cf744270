"""Compiles SLS files to a graph of states, then plans and applies it."""
