"""Services and jails."""
