"""Salt's strategies for merging nested mappings."""

from __future__ import annotations

from collections.abc import Mapping, MutableMapping
from typing import Any, TypeVar

from natron.errors import ArgumentError

STRATEGIES = ("smart", "recurse", "aggregate", "overwrite", "list", "none")

M = TypeVar("M", bound=MutableMapping[Any, Any])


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
        return [deep_copy(item) for item in data]
    if isinstance(data, Mapping):
        return deep_copy(dict(data))
    return data.copy() if isinstance(data, set) else data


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

    `overwrite` and `aggregate` replace whole top-level keys; `list` pairs the two values of each key of `base`.
    """
    if strategy not in STRATEGIES:
        raise ArgumentError(f"Unknown merge strategy '{strategy}'", hint=f"Use one of {', '.join(STRATEGIES)}")
    if strategy == "list":
        return {key: [value, update[key]] if key in update else value for key, value in base.items()}
    if strategy in ("overwrite", "aggregate"):
        return deep_copy(base) | deep_copy(update)
    return merge_into(deep_copy(base), deep_copy(update), merge_lists)
