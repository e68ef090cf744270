"""How many logins run at once, and how long a device waits after one that failed."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

from natron.data.backoff import Backoff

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


def login_backoff() -> Backoff:
    return Backoff(FIRST_PAUSE, LONGEST_PAUSE, jitter=0.5)
