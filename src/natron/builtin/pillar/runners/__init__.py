"""The runners of `pillar`."""
