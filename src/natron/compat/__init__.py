"""Runs modules written for Salt: dunder globals, `__virtual__` and `import salt.*`."""
