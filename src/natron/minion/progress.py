"""Sends a running job's progress to its daemon in batches. A job that ends quickly sends none."""

from __future__ import annotations

import collections
import contextlib
import threading
from typing import Any

from natron.errors import NatronError
from natron.minion.work import ReportProgress
from natron.ports import Link

INTERVAL = 0.2
BACKLOG = 500
"""Of one interval's events, the first (which says how many states there are) and this many of the last are sent."""


class ProgressRelay:
    def __init__(self, control: Link, jid: str) -> None:
        self._control = control
        self._jid = jid
        self._first: list[Any] = []
        self._events: collections.deque[Any] = collections.deque(maxlen=BACKLOG)
        self._thread: threading.Thread | None = None
        self._ended = threading.Event()

    def __enter__(self) -> ProgressRelay:
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()

    def add(self, kind: str, data: dict[str, Any]) -> None:
        if self._thread:
            self._events.append([kind, data])
            return
        self._first.append([kind, data])
        self._thread = threading.Thread(target=self._send_until_ended, daemon=True)
        self._thread.start()

    def _send_until_ended(self) -> None:
        while not self._ended.wait(INTERVAL):
            batch, self._first = self._first, []
            batch += [self._events.popleft() for _ in range(len(self._events))]
            if batch:
                with contextlib.suppress(NatronError):  # Progress is a courtesy: the return tells all.
                    self._control.ask(ReportProgress(self._jid, batch))
