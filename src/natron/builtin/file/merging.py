"""Merging data into a file that another program reads, so that the rest of the file means what it meant."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from natron.builtin.file.keyvalues import Options, set_values
from natron.builtin.ini import IniFile
from natron.data.merge import merge_into
from natron.data.serializers import load_json
from natron.errors import ArgumentError
from natron.host.lines import TextFile


def with_text_keys(data: Any) -> Any:
    """The data as JSON or TOML would give it back, where the key 80 is "80"."""
    if isinstance(data, Mapping):
        return {_text_key(key): with_text_keys(value) for key, value in data.items()}
    return [with_text_keys(item) for item in data] if isinstance(data, list | tuple) else data


def _text_key(key: Any) -> str:
    return "null" if key is None else str(key).lower() if isinstance(key, bool) else str(key)


def is_same(one: Any, other: Any) -> bool:
    """Equality under which `1` is not `true`."""
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return one.keys() == other.keys() and all(is_same(value, other[key]) for key, value in one.items())
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(is_same, one, other))
    both_nan = one != one and other != other
    return (one == other or both_nan) and isinstance(one, bool) == isinstance(other, bool)


def edited_ini(data: bytes, dataset: Mapping[Any, Any], encoding: str | None) -> bytes:
    """As configparser would merge, where options have no case, but changing only their lines."""
    ini = IniFile(data, encoding=encoding)
    for section, options in dataset.items():
        if not isinstance(options, Mapping) or None in options.values():
            raise ArgumentError(f"The section {section} must be a mapping of options to values")
        spelled = {key.lower(): key for key in ini.options(str(section))}
        ini.update({section: {spelled.get(str(key).lower(), str(key).lower()): v for key, v in options.items()}})
    return ini.render()


def ini_values(data: bytes, encoding: str | None) -> dict[str, dict[str, str]]:
    ini = IniFile(data, encoding=encoding)
    return {name: ini.options(name) for name in ini.names()}


def edited_keyvalue(data: bytes, dataset: Mapping[Any, Any], encoding: str | None, options: Mapping[str, Any]) -> bytes:
    quote, separator = "'" if options.get("quoting") else "", options.get("separator", "=")
    values = {key: f"{quote}{value}{quote}" for key, value in dataset.items()}
    how = Options(separator, append_if_not_found=True, count=-1)
    return set_values(TextFile(data, encoding), values, how).data if values else data


def with_old_numbers(old: str, dataset: Mapping[Any, Any], write: Callable[[Any], str]) -> str:
    """The merged JSON, with each fraction as it was written in `old`. A float would round it, or become Infinity."""
    mark = os.urandom(8).hex()
    marked = load_json(old, parse_float=lambda number: mark + number, strict=False)
    return re.sub(f'"{mark}([^"]+)"', r"\1", write(merge_into(marked, dataset)))


def edited_toml(old: str, wanted: Mapping[str, Any]) -> str | None:
    """The TOML `old` with only the values that differ set. None if that would not say the same as `wanted`."""
    import tomllib

    import tomlkit

    def update(table: Any, had: Mapping[str, Any], new: Mapping[str, Any]) -> None:
        for key, value in new.items():
            if isinstance(value, Mapping) and isinstance(had.get(key), Mapping):
                update(table[key], had[key], value)
            elif key not in had or not is_same(had[key], value):
                table[key] = value

    try:
        update(document := tomlkit.parse(old), tomllib.loads(old), wanted)
        text = document.as_string()
        return text.removesuffix("\n") if is_same(tomllib.loads(text), wanted) else None
    except (ValueError, tomlkit.exceptions.TOMLKitError):
        return None


def with_old_comments(old: str, new: str) -> str | None:
    """The YAML `old` with only those entries taken from `new` that differ. None if that would not say the same."""
    import yaml

    reader = yaml.SafeLoader("")

    def end_of(node: Any, text: str) -> int:
        """A block ends with its last value, and not with the comments after that."""
        while isinstance(node, yaml.CollectionNode) and not node.flow_style:
            node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
        return len(text[: node.end_mark.index].rstrip())

    def is_block(node: Any) -> bool:
        return isinstance(node, yaml.MappingNode) and not node.flow_style

    def edits(before: Any, after: Any, had: Any, wanted: Any) -> Iterator[tuple[int, int, str]]:
        pairs = {reader.construct_object(key): (key, value) for key, value in before.value if key.value != "<<"}
        line_start = "\n" + " " * before.value[0][0].start_mark.column
        for key, value in after.value:
            if (name := reader.construct_object(key)) in had and is_same(had[name], wanted[name]):
                continue
            entry = new[key.start_mark.index : end_of(value, new)].replace(
                "\n" + " " * key.start_mark.column, line_start
            )
            if name not in pairs:
                at = f"{old}\n".index("\n", end_of(before, old))
                yield at, at, line_start + entry
            elif is_block(pairs[name][1]) and is_block(value):
                yield from edits(pairs[name][1], value, had[name], wanted[name])
            else:
                yield pairs[name][0].start_mark.index, end_of(pairs[name][1], old), entry

    before, after, wanted, text = yaml.compose(old), yaml.compose(new), yaml.safe_load(new), old
    try:
        if (had := yaml.safe_load(old)) is None:
            text = f"{old.rstrip()}\n{new}"
        elif is_block(before) and is_block(after):
            ordered = sorted(edits(before, after, had, wanted), key=lambda edit: edit[0])
            for start, end, entry in reversed(ordered):
                text = text[:start] + entry + text[end:]
        text = text.removesuffix("\n")
        return text if is_same(yaml.safe_load(f"{text}\n"), wanted) else None
    except yaml.YAMLError:  # As when an anchor was replaced.
        return None


def with_old_spellings(old: str, new: str, dataset: Mapping[Any, Any], options: Mapping[str, Any]) -> str:
    """The YAML `new`, where each scalar that `dataset` does not set is written as it was in `old`.

    Readers disagree about `on`, `010`, `22:22` and `1.10`, so one reader's value may not take the place of the text.
    """
    import yaml

    reader = yaml.SafeLoader("")
    respelled = False

    def restore(before: Any, after: Any, given: Mapping[Any, Any]) -> None:
        nonlocal respelled
        if isinstance(before, yaml.MappingNode) and isinstance(after, yaml.MappingNode):
            reader.flatten_mapping(before)
            pairs = {reader.construct_object(key): (key, value) for key, value in before.value}
            for key, value in after.value:
                if (name := reader.construct_object(key)) in pairs:
                    restore(pairs[name][0], key, {})
                    if isinstance(inner := given.get(name, {}), Mapping):
                        restore(pairs[name][1], value, inner)
        elif isinstance(before, yaml.SequenceNode) and isinstance(after, yaml.SequenceNode):
            for one, other in zip(before.value, after.value, strict=False):
                restore(one, other, {})
        elif isinstance(before, yaml.ScalarNode) and isinstance(after, yaml.ScalarNode):
            # Text such as '1e3' or 'y' needs its quotes for some readers, and 1e3 needs to have none.
            is_unclear = before.value in ("y", "n", "Y", "N") or before.value.lstrip("+-.")[:1].isdigit()
            if before.value and (
                before.value != after.value or (is_unclear and bool(before.style) != bool(after.style))
            ):
                after.value, after.style, respelled = before.value, before.style, True

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    tree: Any = yaml.compose(new, loader)
    restore(yaml.compose(old, loader), tree, dataset)
    layout = ("indent", "width", "allow_unicode", "explicit_start", "explicit_end")
    kept = {key: options[key] for key in layout if key in options}
    return str(yaml.serialize(tree, Dumper=yaml.SafeDumper, **kept)).removesuffix("\n") if respelled else new
