"""Values looked up by URL."""
