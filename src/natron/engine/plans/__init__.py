"""The parts of a saved plan: what its changes do, what they are made from, keeping it, and holding a run to it."""
