"""Follows a path through the moves of a run."""

from __future__ import annotations

import os
from collections.abc import Iterable

from natron.engine.journal.history import Logged


class Moves:
    def __init__(self, changes: Iterable[Logged]) -> None:
        self._from: dict[str, list[tuple[int, str]]] = {}
        for number, (source, target) in enumerate(move for change in changes for move in change.moves):
            self._from.setdefault(source, []).append((number, target))

    def destination(self, path: str) -> str | None:
        """Where what was first at `path` has ended up, if it or a folder around it was moved."""
        place, after = path, -1
        while later := [move for move in self._moves_of(place) if move[0] > after]:
            after, place = min(later)
        return None if place == path else place

    def _moves_of(self, path: str) -> Iterable[tuple[int, str]]:
        source = path
        while self._from and source != "/":
            yield from ((number, target + path.removeprefix(source)) for number, target in self._from.get(source, ()))
            source = os.path.dirname(source)
