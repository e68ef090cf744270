"""The functions of `service`."""
