"""Git repositories and settings. States that reach a remote take `identity`, or `https_user` and `https_pass`."""
