"""Commands and scripts."""
