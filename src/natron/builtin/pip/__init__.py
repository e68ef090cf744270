"""Python packages and virtual environments."""
