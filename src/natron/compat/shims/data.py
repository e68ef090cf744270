"""Helpers for nested data."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, MutableMapping
from types import MappingProxyType
from typing import Any

from natron.data import merge as merging
from natron.data.lookup import traverse
from natron.data.ordered import Ordered
from natron.data.yamlio import load_yaml
from natron.render.filters import lists, mappings
from natron.target.terms import Style, TargetError, ValueTest

Tree = MutableMapping[Any, Any]

compare_dicts = mappings.compare_dicts
set_dict_key_value = mappings.set_value
update_dict_key_value = mappings.update_value
append_dict_key_value = mappings.append_value
extend_dict_key_value = mappings.extend_value
exactly_n = lists.exactly_n_true
exactly_one = lists.exactly_one_true
sorted_ignorecase = lists.sorted_ignorecase


def traverse_dict(data: Any, key: Any, default: Any = None, delimiter: str = ":") -> Any:
    return traverse(data, key, default, delimiter)


def subdict_match(
    data: Any, expr: str, delimiter: str = ":", regex_match: bool = False, exact_match: bool = False
) -> bool:
    style: Style = "regex" if regex_match else "exact" if exact_match else "glob"
    try:
        return ValueTest(expr, delimiter, style)(data)
    except TargetError:
        return False


def compare_lists(old: list[Any] | None = None, new: list[Any] | None = None) -> dict[str, list[Any]]:
    old, new = old or [], new or []
    sides = {"new": [item for item in new if item not in old], "old": [item for item in old if item not in new]}
    return {side: items for side, items in sides.items() if items}


def _recoded(data: Any, convert: Callable[[Any], Any], keep: bool, preserve_tuples: bool) -> Any:
    if isinstance(data, Mapping):
        return dict(_recoded(list(data.items()), convert, keep, preserve_tuples))
    if isinstance(data, list | tuple):
        items = [_recoded(item, convert, keep, preserve_tuples) for item in data]
        return tuple(items) if preserve_tuples and isinstance(data, tuple) else items
    try:
        return convert(data)
    except UnicodeError:
        if keep:
            return data
        raise


def decode(data: Any, encoding: str | None = None, errors: str = "strict", keep: bool = False, **how: Any) -> Any:
    def convert(value: Any) -> Any:
        return value.decode(encoding or "utf-8", errors) if isinstance(value, bytes | bytearray) else value

    return _recoded(data, convert, keep, how.get("preserve_tuples", False))


def encode(data: Any, encoding: str | None = None, errors: str = "strict", keep: bool = False, **how: Any) -> Any:
    def convert(value: Any) -> Any:
        return value.encode(encoding or "utf-8", errors) if isinstance(value, str) else value

    return _recoded(data, convert, keep, how.get("preserve_tuples", False))


def is_true(value: Any = None) -> bool:
    try:
        return float(value) > 0
    except (TypeError, ValueError):
        return value.lower() == "true" if isinstance(value, str) else bool(value)


def is_list(value: Any) -> bool:
    return isinstance(value, list)


def is_iter(thing: Any, ignore: Any = (str,)) -> bool:
    return isinstance(thing, Iterable) and not (ignore and isinstance(thing, ignore))


def is_dictlist(data: Any) -> bool:
    return isinstance(data, list) and all(isinstance(item, dict) and len(item) == 1 for item in data)


def repack_dictlist(
    data: Any,
    strict: bool = False,
    recurse: bool = False,
    key_cb: Callable[[Any], Any] | None = None,
    val_cb: Callable[[Any, Any], Any] | None = None,
) -> dict[Any, Any]:
    data = load_yaml(data) if isinstance(data, str) else data
    if not isinstance(data, list):
        return {}
    items = [item if strict or isinstance(item, dict | list) else {item: None} for item in data]
    packed = {}
    for [(key, value)] in (item.items() for item in items) if is_dictlist(items) else ():
        if recurse and value and is_dictlist(value):
            value = repack_dictlist(value, recurse=True)
        elif val_cb and value is not None:
            value = val_cb(key, value)
        packed[key_cb(key) if key_cb else key] = value
    return packed


def stringify(data: Iterable[Any]) -> list[str]:
    return [str(decode(item)) for item in data]


def list_to_dict(config: Iterable[Mapping[Any, Any]]) -> dict[Any, Any]:
    return {key: value for item in config for key, value in item.items()}


def remove_hidden_options(config: list[Mapping[str, Any]], whitelist: Iterable[str]) -> list[Mapping[str, Any]]:
    config[:] = [item for item in config if all(not key.startswith("_") or key in whitelist for key in item)]
    return config


def freeze(obj: Any) -> Any:
    if isinstance(obj, dict):
        return MappingProxyType({key: freeze(value) for key, value in obj.items()})
    if isinstance(obj, list):
        return tuple(map(freeze, obj))
    return frozenset(obj) if isinstance(obj, set) else obj


def update(dest: Tree, upd: Mapping[Any, Any], recursive_update: bool = True, merge_lists: bool = False) -> Tree:
    if recursive_update:
        return merging.merge_into(dest, upd, merge_lists)
    dest.update(upd)
    return dest


def merge(obj_a: Tree, obj_b: Tree, strategy: str = "smart", renderer: str = "yaml", merge_lists: bool = False) -> Tree:
    return merging.merge(obj_a, obj_b, strategy, merge_lists)


def merge_recurse(obj_a: Tree, obj_b: Tree, merge_lists: bool = False) -> Tree:
    return merging.merge(obj_a, obj_b, "recurse", merge_lists)


def merge_overwrite(obj_a: Tree, obj_b: Tree, merge_lists: bool = False) -> Tree:
    return merging.merge(obj_a, obj_b, "overwrite", merge_lists)


def merge_list(obj_a: Tree, obj_b: Tree) -> Tree:
    """The keys of the first. One that both have holds both values."""
    return {key: [value, obj_b[key]] if key in obj_b else value for key, value in obj_a.items()}


def merge_aggregate(obj_a: Tree, obj_b: Tree) -> Tree:
    return merging.merge(obj_a, obj_b, "aggregate")


def ensure_dict_key(in_dict: dict[Any, Any], keys: str, delimiter: str = ":", ordered_dict: bool = False) -> Tree:
    holder = in_dict
    for key in keys.split(delimiter):
        if not isinstance(holder.get(key), dict):
            holder[key] = Ordered() if ordered_dict else {}
        holder = holder[key]
    return in_dict


def decode_tuple(data: Any, *args: Any, **kwargs: Any) -> Any:
    return decode(tuple(data), *args, **kwargs, preserve_tuples=True)


def encode_tuple(data: Any, *args: Any, **kwargs: Any) -> Any:
    return encode(tuple(data), *args, **kwargs, preserve_tuples=True)


def to_lowercase(data: Any, preserve_dict_class: bool = False) -> Any:
    return _recoded(data, lambda value: value.lower() if isinstance(value, str | bytes) else value, False, True)


def to_uppercase(data: Any, preserve_dict_class: bool = False) -> Any:
    return _recoded(data, lambda value: value.upper() if isinstance(value, str | bytes) else value, False, True)


def simple_types_filter(data: Any) -> Any:
    """A copy in which what JSON cannot hold is replaced by its `repr`."""
    return _recoded(
        data, lambda value: value if isinstance(value, str | int | float | None) else repr(value), False, False
    )


def filter_falsey(data: Any, recurse_depth: int | None = None, ignore_types: Iterable[type] = ()) -> Any:
    """A copy without empty values, down to that many further levels. False is kept."""

    def kept(items: Iterable[tuple[Any, Any]]) -> Iterable[tuple[Any, Any]]:
        for key, value in items:
            value = filter_falsey(value, recurse_depth - 1, ignore_types) if recurse_depth else value
            if value or isinstance(value, (bool, *ignore_types)):
                yield key, value

    if isinstance(data, dict):
        return type(data)(kept(data.items()))
    return type(data)(value for _, value in kept(enumerate(data))) if isinstance(data, list | tuple | set) else data


def cmp(x: Any, y: Any) -> int:
    """As in Python 2. Dictionaries are only equal or not."""
    return -(x != y) if isinstance(x, dict) and isinstance(y, dict) else (x > y) - (x < y)
