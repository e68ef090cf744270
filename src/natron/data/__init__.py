"""Plain data: YAML, merging, lookups and secrets."""
