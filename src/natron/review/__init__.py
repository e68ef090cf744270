"""Questions about a tree or a run that change nothing: `natron check` and `natron explain`."""
