"""Whether a target matches."""
