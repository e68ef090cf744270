"""FreeBSD's rc.conf."""
