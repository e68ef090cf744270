"""The minion's interfaces, routes and connections, and arithmetic on addresses."""
