"""The states of `mysql`."""
