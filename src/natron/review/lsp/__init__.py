"""`natron lsp`: what `check` knows of a tree, for an editor."""
