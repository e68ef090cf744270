"""The functions of `pip`."""
