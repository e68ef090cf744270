"""Pillar data together with where each part of it came from."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from natron.errors import Position


class Origin(NamedTuple):
    """One source's word on a key."""

    position: Position
    value: Any


class Layer(NamedTuple):
    """One source's data, or, with `parts`, the merge of several. `under` is the key that an include nests it in."""

    data: dict[Any, Any]
    locate: Callable[..., Position] | None = None
    parts: Sequence[Layer] = ()
    under: tuple[str, ...] = ()

    @classmethod
    def labelled(cls, label: str, data: dict[Any, Any]) -> Layer:
        """Data from something that has no lines."""
        return cls(data, lambda *keys: Position(label))

    def nested(self, keys: Sequence[str]) -> Layer:
        data = self.data
        for key in reversed(keys):
            data = {key: data}
        return Layer(data, parts=[self], under=tuple(keys))

    def origins(self, keys: Sequence[Any]) -> Iterator[Origin]:
        """Every source that set `keys`, or put something else in place of a parent, in merge order."""
        if any(mine != theirs for mine, theirs in zip(self.under, keys, strict=False)):
            return
        for part in self.parts:
            yield from part.origins(keys[len(self.under) :])
        if self.locate is None:
            return
        value: Any = self.data
        for depth, key in enumerate(keys):
            if not isinstance(value, dict):
                keys = keys[:depth]
                break
            if key not in value:
                return
            value = value[key]
        yield Origin(self.locate(*keys), value)
