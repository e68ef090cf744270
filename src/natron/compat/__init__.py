"""Runs modules written for Salt: users' own, and those of Salt extensions."""
