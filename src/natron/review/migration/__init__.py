"""`natron check --migrate`: what stands between a Salt install and Natron."""
