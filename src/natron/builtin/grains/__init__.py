"""A minion's grains."""
