"""Rendered pillars, each reused for exactly as long as all that its render read stays the same."""

from __future__ import annotations

import asyncio
from collections import OrderedDict
from typing import Any, NamedTuple

from natron.config import Config
from natron.wire.frames import unpack

MAX_BYTES = 128 << 20
Key = tuple[str, str | None, str | None]
"""A minion's id, saltenv and pillarenv."""


class _Entry(NamedTuple):
    answer: bytes
    inputs: bytes
    digest: bytes
    """That of the masked copy, which targets go by."""

    @property
    def size(self) -> int:
        return len(self.answer) + len(self.inputs) + 500


class PillarCache:
    """In memory only, since pillars hold secrets. The least recently used go first."""

    def __init__(self, opts: Config) -> None:
        self.hits = 0
        self._opts = opts
        self._entries: OrderedDict[Key, _Entry] = OrderedDict()
        self._size = 0

    async def get(self, key: Key, grains: dict[Any, Any], digest: bytes | None) -> bytes | None:
        """A `digest` is that of what the roster holds. If it is another pillar's, a render must replace that."""
        entry = self._entries.get(key)
        if entry is None or digest not in (None, entry.digest):
            return None
        if not await asyncio.to_thread(self._is_current, entry, grains):
            return None
        if key in self._entries:
            self._entries.move_to_end(key)
        self.hits += 1
        return entry.answer

    def _is_current(self, entry: _Entry, grains: dict[Any, Any]) -> bool:
        from natron.pillar.inputs import Inputs

        return Inputs(**unpack(entry.inputs)).unchanged(self._opts, grains)

    def put(self, key: Key, answer: bytes, inputs: bytes | None, digest: bytes) -> None:
        """With no `inputs`, the render cannot be reused."""
        if older := self._entries.pop(key, None):
            self._size -= older.size
        if inputs:
            entry = self._entries[key] = _Entry(answer, inputs, digest)
            self._size += entry.size
        while self._size > MAX_BYTES:
            self._size -= self._entries.popitem(last=False)[1].size
