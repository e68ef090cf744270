"""Tells the other masters what happens here, and hears them, through the store's log of news."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Concatenate, Generic, ParamSpec

from natron.store import news
from natron.store.database import Store, StoreError
from natron.wire.frames import pack, unpack

log = logging.getLogger(__name__)

P = ParamSpec("P")

SILENT_SECONDS = 10
"""A master that has said nothing for this long no longer leads."""
KEEP_NEWS_SECONDS = 1200


@dataclass
class Topic(Generic[P]):
    """One kind of message, whose fields are the parameters of its handler. They travel by position, as plain data."""

    store: Store
    sender: str
    kind: str

    def message(self, *fields: P.args, **_: P.kwargs) -> bytes:
        return pack([self.sender, self.kind, *fields])

    def tell(self, *fields: P.args, **_: P.kwargs) -> None:
        if self.store.is_shared:
            self.store.tell(self.message(*fields, **_))


class Feed:
    def __init__(self, store: Store) -> None:
        self.is_shared = store.is_shared
        self.name = os.urandom(8).hex()
        """This master, for as long as this process lasts."""
        self.heard: dict[str, float] = {}
        """When each other master was last heard, by this one's clock."""
        self.last_read = time.monotonic()
        self._store = store
        self._handlers: dict[str, Callable[..., Awaitable[None] | None]] = {}
        self.alive = self.topic("alive", lambda sender: None)
        self._cursor = 0
        self._turn = asyncio.Lock()
        self._complete_at = 0.0
        self._load: Callable[[], Awaitable[None]]

    @property
    def leads(self) -> bool:
        """Whether this master does the chores that one is enough for. For a moment, two may."""
        now = time.monotonic()
        return not any(name < self.name and now - heard < SILENT_SECONDS for name, heard in self.heard.items())

    def topic(self, kind: str, handler: Callable[Concatenate[str, P], Awaitable[None] | None]) -> Topic[P]:
        """Have `handler(sender, *fields)` take the other masters' messages of a kind, one at a time and in order."""
        self._handlers[kind] = handler
        return Topic(self._store, self.name, kind)

    async def start_from(self, load: Callable[[], Awaitable[None]]) -> None:
        """Load from the tables, then hear all that was said since just before. Handlers must bear a repeat."""
        self._load = load
        await self._reload()

    async def _reload(self) -> None:
        cursor = await self._store.read(news.last_id) if self.is_shared else 0
        await self._load()
        self._cursor, self.last_read = cursor, time.monotonic()

    async def catch_up(self) -> None:
        """Hear all that was committed before this call. Callers that queue up share one reading."""
        asked = time.monotonic()
        if self.is_shared:
            await asyncio.shield(self._read_up_to(asked))

    async def _read_up_to(self, asked: float) -> None:
        async with self._turn:
            if time.monotonic() - self.last_read > KEEP_NEWS_SECONDS / 2:
                await self._reload()  # Some of what was missed may have been deleted.
            while self._complete_at < asked:
                began = time.monotonic()
                cursor, messages, has_more = await self._store.read(news.after, self._cursor)
                with contextlib.suppress(StoreError):
                    await self._store.committed()  # These may answer a write of ours that we have yet to see end.
                self._excuse_silence()
                for message in messages:
                    await self._hear(*unpack(message))
                self._cursor = cursor
                if not has_more:
                    self._complete_at = began

    def _excuse_silence(self) -> None:
        """Time in which this master could not listen does not count against the others."""
        now = time.monotonic()
        if now - self.last_read > SILENT_SECONDS / 2:
            self.heard = {name: heard + now - self.last_read for name, heard in self.heard.items()}
        self.last_read = now

    async def _hear(self, sender: str, kind: str, *fields: Any) -> None:
        if sender == self.name:
            return
        self.heard[sender] = time.monotonic()
        try:
            if (handler := self._handlers.get(kind)) and (work := handler(sender, *fields)):
                await work
        except StoreError:
            raise
        except Exception:
            log.exception("Cannot take in another master's news of the kind %s", kind)
