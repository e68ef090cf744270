"""The mine: values that minions offer one another."""
