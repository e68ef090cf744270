"""Database servers, reached through their own command-line clients so that no driver is needed."""
