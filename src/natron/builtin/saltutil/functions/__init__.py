"""Look after the minion itself: its modules, caches and jobs."""
