"""The minion's own jobs, modules and caches."""
