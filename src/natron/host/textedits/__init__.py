"""In-place edits as pure functions from a `TextFile` to its new bytes, shared by states and execution functions."""
