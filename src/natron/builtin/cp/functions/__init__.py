"""Copies files from the file server, and to and from the master."""
