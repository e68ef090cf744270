"""Sessions with the devices behind proxy minions."""
