"""Frames, TLS and the connections made of them."""
