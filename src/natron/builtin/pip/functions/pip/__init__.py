"""Python packages. `bin_env` is a virtualenv, or the path of a pip or a python."""
