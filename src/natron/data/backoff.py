"""Pauses that double while something keeps failing."""

from __future__ import annotations

import random


class Backoff:
    """`jitter` is the share of each pause that may be cut at random, so that many machines do not retry in step."""

    def __init__(self, first: float, longest: float, jitter: float = 0) -> None:
        self.failures = 0
        self._first, self._longest, self._jitter = first, longest, jitter

    def next_pause(self) -> float:
        """Count a failure, and give the seconds to wait after it."""
        pause = min(self._first * 2 ** min(self.failures, 32), self._longest)
        self.failures += 1
        return pause * (1 - self._jitter * random.random())

    def reset(self) -> None:
        self.failures = 0
