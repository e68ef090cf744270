"""Salt's strategies for merging nested mappings."""

from __future__ import annotations

from collections.abc import Mapping, MutableMapping
from typing import Any, TypeVar

from natron.data.yamlio import Ordered
from natron.errors import ArgumentError

STRATEGIES = ("smart", "recurse", "aggregate", "overwrite", "list", "none")

M = TypeVar("M", bound=MutableMapping[Any, Any])


class JoinedMapping(Ordered):
    """Tagged `!aggregate`: it joins another such mapping instead of replacing it."""


class JoinedList(list[Any]):
    """Tagged `!aggregate`: it joins another such list instead of replacing it."""


def aggregate(base: Any, update: Any) -> Any:
    """`update` over `base`, joining what both have tagged `!aggregate`."""
    if isinstance(base, dict) and isinstance(update, dict):
        joined = base.copy() if isinstance(base, JoinedMapping) and isinstance(update, JoinedMapping) else update.copy()
        joined.update({key: aggregate(base.get(key), value) for key, value in update.items()})
        return joined
    if isinstance(base, JoinedList) and isinstance(update, JoinedList):
        return JoinedList([*base, *(item for item in update if item not in base)])
    return update


def deep_copy(data: Any) -> Any:
    """A copy that shares no mapping, list or set with `data`. Several times faster than `copy.deepcopy`."""
    if isinstance(data, str):
        return data
    if isinstance(data, dict):
        copied = data.copy()
        for key, value in data.items():
            if not isinstance(value, str):
                copied[key] = deep_copy(value)
        return copied
    if isinstance(data, list):
        items = [deep_copy(item) for item in data]
        return JoinedList(items) if type(data) is JoinedList else items
    if isinstance(data, Mapping):
        return deep_copy(dict(data))
    return data.copy() if isinstance(data, set) else data


def clone(data: Any, copies: dict[int, Any] | None = None) -> Any:
    """As `deep_copy`, but what YAML aliases share stays shared, and so is written with aliases again."""
    if not isinstance(data, dict | list):
        return deep_copy(data)
    copies = {} if copies is None else copies
    if (copied := copies.get(id(data))) is None:
        copied = copies[id(data)] = JoinedList(data) if type(data) is JoinedList else data.copy()
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            if not isinstance(value, str):
                copied[key] = clone(value, copies)
    return copied


def merge_into(dest: M, update: Mapping[Any, Any], merge_lists: bool = False) -> M:
    """Merge `update` into `dest` at every depth and give `dest`. Values are taken from `update` without copying.

    With `merge_lists`, a list gains the items that it lacks instead of being replaced.
    """
    if not isinstance(dest, Mapping) or not isinstance(update, Mapping):
        raise ArgumentError(f"Only mappings can be merged, not {type(dest).__name__} and {type(update).__name__}")
    for key, value in list(update.items()):
        present = dest.get(key)
        if isinstance(present, MutableMapping) and isinstance(value, Mapping):
            merge_into(present, value, merge_lists)
        elif merge_lists and isinstance(present, list) and isinstance(value, list):
            dest[key] = deep_copy(present) + [item for item in value if item not in present]
        else:
            dest[key] = value
    return dest


def merge(
    base: Mapping[Any, Any], update: Mapping[Any, Any], strategy: str = "smart", merge_lists: bool = False
) -> dict[Any, Any]:
    """A new mapping of `update` over `base`. Neither is changed.

    `overwrite` replaces whole top-level keys, and so does `aggregate` except where values are tagged;
    `list` pairs the two values of each key of `base`.
    """
    if strategy not in STRATEGIES:
        raise ArgumentError(f"Unknown merge strategy '{strategy}'", hint=f"Use one of {', '.join(STRATEGIES)}")
    if strategy == "list":
        return {key: [value, update[key]] if key in update else value for key, value in base.items()}
    if strategy in ("overwrite", "aggregate"):
        merged = deep_copy(base)
        for key, value in deep_copy(update).items():
            merged[key] = aggregate(merged.get(key), value) if strategy == "aggregate" else value
        return merged
    return merge_into(clone(base), clone(update), merge_lists)
