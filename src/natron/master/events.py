"""The event bus. Events go to the store, and each reader follows with its own cursor, so a slow one costs nothing."""

from __future__ import annotations

import asyncio
import datetime
import fnmatch
import logging
import re
import time
from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from typing import Any

from natron.data.sealing import Sealer
from natron.data.secrets import Secrets, secrets_between
from natron.errors import ArgumentError, CommandError, LimitError
from natron.store import events as stored
from natron.store.database import Store
from natron.store.events import StoredEvent
from natron.wire.frames import pack, unpack

log = logging.getLogger(__name__)

MAX_TAG = 1024
SECRETS = "_secrets"
"""In an event that is read with its secrets, the key that lists them."""
_SEALED = b"\xc1"
"""No msgpack value begins with this. The masked event follows it, with the real one sealed."""


class EventBus:
    def __init__(self, store: Store, max_event_size: int, sealer: Sealer, has_reactor: Callable[[str], bool]) -> None:
        self.sealer = sealer
        self.has_reactor = has_reactor
        """Whether the reactor answers a tag. Only then are an event's secrets kept, sealed, beside its masked copy."""
        self.max_event_size = max_event_size
        self.at_start = 0
        """The latest id before the master began to listen. A new reader starts there, so that it misses nothing."""
        self._store = store
        self._news = asyncio.Event()
        store.on_events = self.wake_readers

    def publish(self, tag: str, data: dict[str, Any], real: dict[str, Any] | None = None) -> None:
        """Add one of the master's own events, which is masked. It is on disk when `store.committed()` next ends."""
        self._append(tag, _stamped(data), real or data, data)

    def accept(self, tag: str, data: dict[str, Any], secrets: Iterable[str] = ()) -> asyncio.Future[None]:
        """Add an event from outside, within the limits. The result ends when it is on disk."""
        if not 0 < len(tag) <= MAX_TAG or not tag.isprintable():
            raise ArgumentError(f"An event's tag must be 1 to {MAX_TAG} printable characters")
        if len(packed := _stamped(data)) > self.max_event_size:
            raise LimitError(f"An event of {len(packed)} bytes is over max_event_size, {self.max_event_size}")
        known = Secrets(secrets).learn(data)
        masked = known.redact(data) if known else data
        self._append(tag, packed if masked is data else _stamped(masked), data, masked)
        return self._store.committed()

    def _append(self, tag: str, packed: bytes, real: dict[str, Any], masked: dict[str, Any]) -> None:
        if real is not masked and real != masked and self.has_reactor(tag):
            whole = unpack(packed) | real | {SECRETS: list(secrets_between(real, masked))}
            packed = _SEALED + pack([packed, self.sealer.seal(pack(whole))])
        self._store.put(stored.TABLE, {"created": time.time(), "tag": tag, "data": packed})

    def _opened(self, event: StoredEvent, real: bool) -> StoredEvent:
        if not event.data.startswith(_SEALED):
            return event
        masked, sealed = unpack(event.data[1:])
        if not real:
            return event._replace(data=masked)
        try:
            return event._replace(data=self.sealer.unseal(sealed))
        except CommandError as error:  # A reaction must not take masks for values.
            log.error("The event %s gets no reaction. %s", event.tag, error)
            return event._replace(tag="", data=masked)

    def wake_readers(self) -> None:
        news, self._news = self._news, asyncio.Event()
        news.set()

    async def cursor(self) -> int:
        """The id of the latest event."""
        return await self._store.read(stored.last_id)

    async def read(
        self,
        after: int,
        patterns: Sequence[str] = ("*",),
        *,
        follow: bool = True,
        timeout: float | None = None,
        real: bool = False,
    ) -> AsyncGenerator[list[StoredEvent], None]:
        """Pages of the events past the id `after` whose tags match a glob. With `real`, they hold their secrets."""
        wanted = re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)").match
        loop = asyncio.get_running_loop()
        deadline = None if timeout is None else loop.time() + timeout
        while deadline is None or loop.time() < deadline:
            news = self._news
            if page := await self._store.read(stored.after, after):
                after = page[-1].id
                if matching := [self._opened(event, real) for event in page if wanted(event.tag)]:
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
