"""A daemon's side of the returners' outbox: one loop for each queue, which tries again until it is empty."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from natron.builtin.returners.outbox import Queue, queues
from natron.config import Paths
from natron.data.backoff import Backoff
from natron.errors import NatronError

log = logging.getLogger(__name__)

FLUSH_DEADLINE = 600.0
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.25, 60.0


class Forwarder:
    """`flush` runs `natron.builtin.returners.sending.flush` in a worker."""

    def __init__(
        self,
        paths: Paths,
        flush: Callable[[str], Awaitable[Any]],
        spawn: Callable[[Coroutine[Any, Any, None]], object],
    ) -> None:
        self._paths = paths
        self._flush = flush
        self._spawn = spawn
        self._faults: dict[str, str | None] = {}
        """By each queue that is being emptied."""
        self._retry = asyncio.Event()

    def wake(self) -> None:
        """Notice new queues."""
        for queue in queues(self._paths):
            if queue.name not in self._faults:
                self._faults[queue.name] = None
                self._spawn(self._empty(queue))

    def retry_now(self) -> None:
        """The settings or modules that a returner lacked may have come."""
        retry, self._retry = self._retry, asyncio.Event()
        retry.set()
        self.wake()

    def faults(self) -> dict[str, str | None]:
        return self._faults

    async def _empty(self, queue: Queue) -> None:
        backoff = Backoff(2 * _SHORTEST_PAUSE, _LONGEST_PAUSE)
        try:
            while not queue.is_empty:
                retry = self._retry
                if await self._attempt(queue):
                    pause = backoff.next_pause()
                else:
                    pause = _SHORTEST_PAUSE
                    backoff.reset()
                try:
                    await asyncio.wait_for(retry.wait(), pause)  # After a success too, so that records share a batch.
                except TimeoutError:
                    continue
        finally:
            del self._faults[queue.name]

    async def _attempt(self, queue: Queue) -> str | None:
        """Log one line as an outage starts, and one as it ends."""
        try:
            fault, rejections = await self._flush(queue.name)
        except NatronError as error:
            fault, rejections = str(error), []
        for reason in rejections:
            log.error("The returner %s rejected records, which are set aside: %s", queue.returner, reason)
        if fault and not self._faults[queue.name]:
            log.error("The returner %s is failing, and its records are kept: %s", queue.returner, fault)
        elif self._faults[queue.name] and not fault:
            log.warning("The returner %s works again", queue.returner)
        self._faults[queue.name] = fault
        return fault
