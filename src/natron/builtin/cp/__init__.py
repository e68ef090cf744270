"""Files from the file server."""
