"""The reactor: renders SLS files for the events whose tags match, and starts what they name."""
