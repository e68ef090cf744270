"""GnuPG keychains."""
