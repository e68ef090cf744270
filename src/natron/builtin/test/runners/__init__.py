"""The runners of `test`."""
