"""The event bus. Events go to the store, and each reader follows with its own cursor, so a slow one costs nothing."""

from __future__ import annotations

import asyncio
import datetime
import fnmatch
import re
import time
from collections.abc import AsyncGenerator, Sequence
from typing import Any

from natron.errors import ArgumentError, LimitError
from natron.store import events as stored
from natron.store.database import Store
from natron.store.events import StoredEvent
from natron.wire.frames import pack

MAX_TAG = 1024


class EventBus:
    def __init__(self, store: Store, max_event_size: int) -> None:
        self.max_event_size = max_event_size
        self.at_start = 0
        """The latest id before the master began to listen. A new reader starts there, so that it misses nothing."""
        self._store = store
        self._news = asyncio.Event()
        store.on_events = self.wake_readers

    def publish(self, tag: str, data: dict[str, Any]) -> None:
        """Add one of the master's own events. It is on disk when `store.committed()` next ends."""
        self._append(tag, _stamped(data))

    def accept(self, tag: str, data: dict[str, Any]) -> asyncio.Future[None]:
        """Add an event from outside, within the limits. The result ends when it is on disk."""
        if not 0 < len(tag) <= MAX_TAG or not tag.isprintable():
            raise ArgumentError(f"An event's tag must be 1 to {MAX_TAG} printable characters")
        if len(packed := _stamped(data)) > self.max_event_size:
            raise LimitError(f"An event of {len(packed)} bytes is over max_event_size, {self.max_event_size}")
        self._append(tag, packed)
        return self._store.committed()

    def _append(self, tag: str, data: bytes) -> None:
        self._store.put(stored.TABLE, {"created": time.time(), "tag": tag, "data": data})

    def wake_readers(self) -> None:
        news, self._news = self._news, asyncio.Event()
        news.set()

    async def cursor(self) -> int:
        """The id of the latest event."""
        return await self._store.read(stored.last_id)

    async def read(
        self, after: int, patterns: Sequence[str] = ("*",), *, follow: bool = True, timeout: float | None = None
    ) -> AsyncGenerator[list[StoredEvent], None]:
        """Pages of the events past the id `after` whose tags match a glob."""
        wanted = re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)").match
        loop = asyncio.get_running_loop()
        deadline = None if timeout is None else loop.time() + timeout
        while deadline is None or loop.time() < deadline:
            news = self._news
            if page := await self._store.read(stored.after, after):
                after = page[-1].id
                if matching := [event for event in page if wanted(event.tag)]:
                    yield matching
            elif not follow:
                return
            else:
                try:
                    async with asyncio.timeout_at(deadline):
                        await news.wait()
                except TimeoutError:
                    return


def _stamped(data: dict[str, Any]) -> bytes:
    now = datetime.datetime.now(datetime.UTC).replace(tzinfo=None)
    return pack({**data, "_stamp": now.isoformat(timespec="microseconds")})
