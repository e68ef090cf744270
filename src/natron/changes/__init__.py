"""Changing many minions with care: plans, roll-outs and undo, as the operator's side sees them."""
