"""Files, folders and links: their content, owners and modes."""
