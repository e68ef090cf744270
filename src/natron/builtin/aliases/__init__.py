"""Mail aliases."""
