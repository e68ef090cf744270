"""Tests of a state tree: applied in a throwaway root for `natron test`, or only compiled for `natron.testing`."""
