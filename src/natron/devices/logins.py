"""How many logins run at once, and how long a device waits after one that failed."""

from __future__ import annotations

import contextlib
import random
import threading
from collections.abc import Iterator

FIRST_PAUSE, LONGEST_PAUSE = 2.0, 120.0


class LoginGate:
    """Shared by the devices of a process. Retries get half of the places, so an outage cannot starve the rest."""

    def __init__(self, limit: int) -> None:
        self._all = threading.Semaphore(max(limit, 1))
        self._retries = threading.Semaphore(max(limit // 2, 1))

    @contextlib.contextmanager
    def place(self, is_retry: bool) -> Iterator[None]:
        with self._retries if is_retry else contextlib.nullcontext(), self._all:
            yield


def pause_after(failures: int) -> float:
    longest = min(FIRST_PAUSE * 2 ** min(failures - 1, 16), LONGEST_PAUSE)
    return random.uniform(longest / 2, longest)
