"""Apply states, look at what they compile to, and hold runs back."""
