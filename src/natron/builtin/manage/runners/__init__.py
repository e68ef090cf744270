"""The runners of `manage`."""
