"""Carries a job's news to whoever follows it, in bounded memory however slowly they read."""

from __future__ import annotations

import asyncio
import contextlib
import os
import tempfile
from collections import deque
from collections.abc import AsyncGenerator, Iterator
from typing import Any, NamedTuple

from natron.data.secrets import secrets_between
from natron.errors import CommandError, LinkError
from natron.wire.frames import pack, unpack
from natron.wire.jobs import PART_SIZE

MAX_HELD = 8 << 20
"""Bytes kept in memory for one watcher. Past it, returns wait on disk and progress is dropped."""
_OVERHEAD = 200
_LARGEST_COMPARED = 8 << 20
Pages = AsyncGenerator[list[list[Any]], None]


class Spool:
    """Bytes in a file that has no name, so that a secret in them is gone with the last reference or the process."""

    def __init__(self, folder: str) -> None:
        self._fd = -1
        os.makedirs(folder, mode=0o700, exist_ok=True)  # It is a cache, which may be deleted at any time.
        with tempfile.TemporaryFile(dir=folder) as file:
            self._fd = os.dup(file.fileno())
        self.size = 0
        self.count = 0

    def __del__(self) -> None:
        if self._fd >= 0:
            os.close(self._fd)

    def append(self, data: bytes) -> Extent:
        start, view = self.size, memoryview(data)
        while view:
            view = view[os.pwrite(self._fd, view, start + len(data) - len(view)) :]
        self.size += len(data)
        self.count += 1
        return Extent(self, start, self.size)

    def whole(self) -> Extent:
        return Extent(self, 0, self.size)

    def read(self, start: int, size: int) -> bytes:
        return os.pread(self._fd, size, start)


class Extent(NamedTuple):
    spool: Spool
    start: int
    end: int

    def chunks(self) -> Iterator[bytes]:
        for start in range(self.start, self.end, PART_SIZE):
            yield self.spool.read(start, min(PART_SIZE, self.end - start))


class Value(NamedTuple):
    """A packed return: what is on disk, if it is large, and then the rest."""

    tail: bytes
    lead: Extent | None = None


class Watcher:
    """A queue of the updates that `natron.wire.fleet.read_updates` decodes."""

    def __init__(self, folder: str, *, wants_progress: bool = False, gets_secrets: bool = True) -> None:
        self.gets_secrets = gets_secrets
        """Only the caller who started a job sees its returns unredacted."""
        self.wants_progress = wants_progress
        self.unfinished = 0
        """Targets that have yet to end."""
        self.has_left = False
        self._folder = folder
        self._queue: deque[tuple[int, list[Any] | Extent]] = deque()
        self._held = 0
        self._overflow: Spool | None = None
        self._fault: CommandError | None = None
        self._news = asyncio.Event()

    def started(self, jid: str, minions: list[str]) -> None:
        self._add(["started", jid, minions], 0)

    def progress(self, jid: str, minion_id: str, events: list[Any]) -> None:
        if self.wants_progress and self._held + (size := len(pack(events)) + _OVERHEAD) < MAX_HELD // 2:
            self._add(["progress", jid, minion_id, events], size)

    def name_secrets(self, real: Value, kept: Value) -> None:
        """Say what is secret in the return that follows, for a job that goes on to use it."""
        if max(each.lead.end if each.lead else 0 for each in (real, kept)) <= _LARGEST_COMPARED:
            with contextlib.suppress(LinkError):
                both = (
                    unpack(b"".join([*(each.lead.chunks() if each.lead else ()), each.tail])) for each in (real, kept)
                )
                secrets = list(dict.fromkeys(secrets_between(*both)))
                if (size := len(pack(secrets))) <= PART_SIZE:
                    self._add(["secrets", secrets], size)

    def ended(
        self, jid: str, minion_id: str, state: str, retcode: int, out: str | None, value: Value, summary: bytes | None
    ) -> None:
        tail, lead = value
        self.unfinished -= 1
        if lead:
            self._add(lead, 0)
        if self._held + len(tail) > MAX_HELD:
            try:
                self._overflow = self._overflow or Spool(self._folder)
                self._add(self._overflow.append(tail), 0)
            except OSError as error:
                self._fault = CommandError(
                    f"Cannot hold returns: {error}", hint=f"Try natron run jobs.lookup_jid {jid}"
                )
            tail = b""
        if summary:
            self._add(["summary", summary], len(summary))
        self._add(["return", jid, minion_id, state, retcode, out, tail], len(tail) + _OVERHEAD)

    def _add(self, update: list[Any] | Extent, size: int) -> None:
        self._queue.append((size, update))
        self._held += size
        self._news.set()

    async def pages(self) -> Pages:
        """The updates as they come, until every target has ended."""
        while True:
            for page in self._pages():
                yield page
            if not self.unfinished:
                return
            await self._news.wait()

    def _pages(self) -> Iterator[list[list[Any]]]:
        """Empty the queue, in pages that each fit a frame."""
        while self._queue:
            if self._fault:
                raise self._fault
            if isinstance(first := self._queue[0][1], Extent):
                self._queue.popleft()
                for chunk in first.chunks():
                    yield [["part", chunk]]
                continue
            page, room = [], PART_SIZE
            while self._queue and room > 0 and isinstance(update := self._queue[0][1], list):
                size = self._queue.popleft()[0]
                self._held -= size
                room -= size
                page.append(update)
            yield page
        self._overflow = None
        self._news.clear()
