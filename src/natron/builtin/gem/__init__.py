"""Ruby gems."""
