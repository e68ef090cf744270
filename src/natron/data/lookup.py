"""Finds a value in nested data by a path such as `users:alice:groups:0`."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from natron.data.yamlio import plain_scalar
from natron.errors import ArgumentError

ABSENT = object()


def traverse(data: Any, key: Any, default: Any = None, delimiter: str = ":") -> Any:
    """The value at `key`, a delimited string or a list of steps, or `default`.

    In a list, a step is the key of one of its mappings or else an index. `80` and `true` also find keys of those types.
    """
    if not delimiter:
        raise ArgumentError("The delimiter may not be empty")
    steps = key.split(delimiter) if isinstance(key, str) else _steps(key)
    for step in steps:
        if isinstance(data, dict | Mapping):
            data = _in_mapping(data, step)
        elif isinstance(data, list | tuple):
            data = _in_list(data, step)
        else:
            return default
        if data is ABSENT:
            return default
    return data


def _steps(key: Any) -> Sequence[Any]:
    steps = key if isinstance(key, list | tuple) else [key]
    if not all(isinstance(step, Hashable) for step in steps):
        raise ArgumentError("A key must be a single value or a list of them", hint="Quote a key that holds ': '")
    return steps


def _in_mapping(data: Mapping[Any, Any], step: Any) -> Any:
    value = data.get(step, ABSENT)
    if value is ABSENT and isinstance(step, str) and step and (typed := plain_scalar(step)) is not step:
        return data.get(typed, ABSENT)
    return value


def _in_list(items: list[Any] | tuple[Any, ...], step: Any) -> Any:
    try:
        step = int(step)
    except (TypeError, ValueError):
        pass
    for item in items:
        if isinstance(item, Mapping) and step in item:
            return item[step]
    return items[step] if isinstance(step, int) and -len(items) <= step < len(items) else ABSENT
