"""Serves unmodified Salt minions, by turning their messages into the master's own operations.

Nothing here is imported unless `salt_minions` is on. `docs/explanation/salt-minions.md` describes the protocol.
"""
