"""Slows the guessing of passwords."""

from __future__ import annotations

import math
import time
from collections import OrderedDict

from natron.errors import ThrottledError

WINDOW = 300
"""Failures are counted for this many seconds from the first."""
PER_USER_AND_SOURCE, PER_SOURCE, PER_USER = 5, 30, 100
"""The limit on a user is high, so that one source cannot lock somebody out."""
_MAX_COUNTS = 100_000

_Key = tuple[str | None, str | None]


class Throttle:
    def __init__(self) -> None:
        self._failures: OrderedDict[_Key, tuple[float, int]] = OrderedDict()
        """When each count ends, soonest first, and where it stands."""

    def check(self, user: str, source: str) -> None:
        now = time.monotonic()
        while self._failures and next(iter(self._failures.values()))[0] <= now:
            self._failures.popitem(last=False)
        for key, limit in _limits(user, source).items():
            ends, count = self._failures.get(key, (now, 0))
            if count >= limit:
                raise ThrottledError(f"Too many failed logins. Try again in {math.ceil(ends - now)} seconds")

    def failed(self, user: str, source: str) -> None:
        for key in _limits(user, source):
            ends, count = self._failures.get(key, (time.monotonic() + WINDOW, 0))
            self._failures[key] = ends, count + 1
        while len(self._failures) > _MAX_COUNTS:
            self._failures.popitem(last=False)

    def succeeded(self, user: str, source: str) -> None:
        self._failures.pop((user.casefold(), source), None)


def _limits(user: str, source: str) -> dict[_Key, int]:
    user = user.casefold()  # A directory takes every spelling for the same person.
    return {(user, source): PER_USER_AND_SOURCE, (None, source): PER_SOURCE, (user, None): PER_USER}
