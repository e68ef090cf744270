"""The states of `pip`."""
