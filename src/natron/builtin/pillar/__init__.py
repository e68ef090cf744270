"""The pillar."""
