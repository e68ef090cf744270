"""Runs Natron on hosts that have no minion, over one SSH connection each."""
