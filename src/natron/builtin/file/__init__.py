"""Files, folders and links."""
