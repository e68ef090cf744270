"""What stands behind the `salt.*` imports. `natron.compat.provided` gives each name its place."""
