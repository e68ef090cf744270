"""Timed jobs: what an entry means, where entries come from, and the clock that fires them."""
