"""Execution functions. The file or package `NAME` holds the family `NAME.*`."""
