"""YAML in which a key may repeat, and `!aggregate` joins the values instead of replacing them."""

from __future__ import annotations

from typing import Any, NamedTuple

from natron.data.merge import JoinedList, JoinedMapping, aggregate
from natron.data.yamlio import Ordered, load_yaml


class _TaggedKey(NamedTuple):
    key: Any


def load_yamlex(text: str, source: str = "<text>") -> Any:
    """The one document in `text`, or None."""
    return _settled(load_yaml(text, source, _Pairs, {"!aggregate": _aggregated, "!reset": _reset}))


class _Pairs(Ordered):
    """Takes a repeated key, and the tags on keys, as the parser sets them."""

    def __contains__(self, key: object) -> bool:
        return type(key) is object and super().__contains__(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(key, _Scalar):
            key, value = key[0], _aggregated(value)
        elif isinstance(key, _TaggedKey):
            self.pop(key := key.key, None)
        super().__setitem__(key, aggregate(self[key], value) if super().__contains__(key) else value)


class _Scalar(JoinedList):
    """An aggregated scalar, which may turn out to be a key."""


def _aggregated(value: Any) -> Any:
    if isinstance(value, dict):
        return JoinedMapping(value)
    return JoinedList(value) if isinstance(value, list) else _Scalar([] if value is None else [value])


def _reset(value: Any) -> Any:
    return value if isinstance(value, dict | list) else _TaggedKey(value)


def _settled(data: Any) -> Any:
    if isinstance(data, _TaggedKey):
        return data.key
    if isinstance(data, dict):
        kind = JoinedMapping if isinstance(data, JoinedMapping) else Ordered
        return kind((key, _settled(value)) for key, value in data.items())
    if isinstance(data, list):
        return (JoinedList if isinstance(data, JoinedList) else list)(map(_settled, data))
    return data
