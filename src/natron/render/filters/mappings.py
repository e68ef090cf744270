"""Filters on mappings."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from natron.data.lookup import traverse
from natron.data.yamlio import Ordered
from natron.errors import ArgumentError
from natron.render.filters import FILTERS, jinja_filter

_Dict = dict[Any, Any]

FILTERS["traverse"] = traverse


def _slot(in_dict: _Dict, keys: str, delimiter: str, ordered: bool) -> tuple[_Dict, str]:
    """The mapping that holds the last key of a path, made if need be, and that key."""
    *parents, last = keys.split(delimiter)
    for key in parents:
        if not isinstance(in_dict.get(key), dict):
            in_dict[key] = Ordered() if ordered else {}
        in_dict = in_dict[key]
    return in_dict, last


def _container(holder: _Dict, key: str, empty: Any, kind: type) -> Any:
    if holder.get(key) is None:
        holder[key] = empty
    if not isinstance(holder[key], kind):
        raise ArgumentError(f"'{key}' holds {type(holder[key]).__name__}, not a {kind.__name__}")
    return holder[key]


@jinja_filter("set_dict_key_value")
def set_value(in_dict: _Dict, keys: str, value: Any, delimiter: str = ":", ordered_dict: bool = False) -> _Dict:
    """Set the value at a path, in place."""
    holder, key = _slot(in_dict, keys, delimiter, ordered_dict)
    holder[key] = value
    return in_dict


@jinja_filter("update_dict_key_value")
def update_value(in_dict: _Dict, keys: str, value: Any, delimiter: str = ":", ordered_dict: bool = False) -> _Dict:
    """Update the mapping at a path, in place."""
    _container(*_slot(in_dict, keys, delimiter, ordered_dict), Ordered() if ordered_dict else {}, dict).update(value)
    return in_dict


@jinja_filter("append_dict_key_value")
def append_value(in_dict: _Dict, keys: str, value: Any, delimiter: str = ":", ordered_dict: bool = False) -> _Dict:
    """Append to the list at a path, in place."""
    return extend_value(in_dict, keys, [value], delimiter, ordered_dict)


@jinja_filter("extend_dict_key_value")
def extend_value(in_dict: _Dict, keys: str, value: Any, delimiter: str = ":", ordered_dict: bool = False) -> _Dict:
    """Extend the list at a path, in place."""
    _container(*_slot(in_dict, keys, delimiter, ordered_dict), [], list).extend(value)
    return in_dict


@jinja_filter("compare_dicts")
def compare_dicts(old: _Dict | None = None, new: _Dict | None = None) -> _Dict:
    """The old and new value of each key that differs. A missing one is empty text."""
    old, new = old or {}, new or {}
    return {
        key: {"old": old.get(key, ""), "new": new.get(key, "")}
        for key in {**old, **new}
        if key not in old or key not in new or old[key] != new[key]
    }


@jinja_filter("to_entries")
def to_entries(data: Mapping[Any, Any] | list[Any]) -> list[_Dict]:
    """A mapping or list as a list of `{key, value}`."""
    if not isinstance(data, Mapping | list):
        raise ArgumentError(f"to_entries needs a mapping or a list, not {type(data).__name__}")
    pairs = data.items() if isinstance(data, Mapping) else enumerate(data)
    return [{"key": key, "value": value} for key, value in pairs]


@jinja_filter("from_entries")
def from_entries(entries: Iterable[_Dict]) -> _Dict:
    """A mapping from a list of `{key, value}` or `{name, value}`."""
    lowered = ({name.lower(): value for name, value in entry.items()} for entry in entries)
    return {entry["key" if "key" in entry else "name"]: entry.get("value") for entry in lowered}


@jinja_filter("json_query")
def json_query(data: Any, expr: str) -> Any:
    """The result of a JMESPath query."""
    import jmespath

    return jmespath.search(expr, dict(data) if isinstance(data, Mapping) else data)


@jinja_filter("json_encode_dict", "json_encode_list", "json_decode_dict", "json_decode_list")
def encode_text(data: Any, encoding: str | None = None, errors: str = "strict") -> Any:
    """A copy with all text as bytes."""
    if isinstance(data, Mapping):
        return dict(encode_text(list(data.items()), encoding, errors))
    if isinstance(data, list | tuple):
        return [encode_text(item, encoding, errors) for item in data]
    return data.encode(encoding or "utf-8", errors) if isinstance(data, str) else data
