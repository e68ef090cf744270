"""Node.js packages."""
