"""Minions that the master counts on hearing from in a moment."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator

SECONDS = 15
"""A minion's longest pause between two attempts to connect, and time for one attempt."""


class Expected:
    def __init__(self) -> None:
        self.on_overdue: Callable[[set[str]], None] = lambda minion_ids: None
        self._deadlines: dict[str, float] = {}
        """Soonest first."""
        self._timer: asyncio.TimerHandle | None = None
        self._fewer = asyncio.Event()

    def __contains__(self, minion_id: str) -> bool:
        return minion_id in self._deadlines

    def __iter__(self) -> Iterator[str]:
        return iter(self._deadlines)

    def add(self, minion_id: str) -> None:
        loop = asyncio.get_running_loop()
        self._deadlines.pop(minion_id, None)
        self._deadlines[minion_id] = loop.time() + SECONDS
        self._timer = self._timer or loop.call_later(SECONDS, self._expire)

    def discard(self, minion_id: str) -> None:
        if self._deadlines.pop(minion_id, None):
            self._fewer.set()
            self._fewer.clear()

    async def wait_for(self, minion_ids: Iterable[str]) -> None:
        """Until each has been heard from, or is overdue."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(SECONDS):  # One that keeps failing is expected anew each time.
                for minion_id in list(minion_ids):
                    while minion_id in self:
                        await self._fewer.wait()

    def _expire(self) -> None:
        loop = asyncio.get_running_loop()
        now = loop.time()
        overdue = set(itertools.takewhile(lambda each: self._deadlines[each] <= now, self._deadlines))
        for minion_id in overdue:
            self.discard(minion_id)
        soonest = next(iter(self._deadlines.values()), None)
        self._timer = loop.call_later(max(soonest - now, 0.1), self._expire) if soonest else None
        if overdue:
            self.on_overdue(overdue)
