"""`natron api`: the REST interface and the console. Its routes are public, and its Python names are not."""
