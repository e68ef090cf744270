"""Works out changes to grains and to the `grains` file. Nothing here writes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from natron.data.lookup import traverse
from natron.data.merge import deep_copy
from natron.data.yamlio import dump_yaml, load_yaml, outline_yaml
from natron.errors import CommandError, NatronError
from natron.host.lines import TextFile

ABSENT: Any = object()
"""As a new value, removes the key."""
Edits = dict[str, Any]
"""New values of top-level grains."""

_USE_FORCE = "Use 'force=True' to overwrite."


class Conflict(CommandError):
    """An edit that would destroy a value, or that does not fit it."""


def current(grains: Mapping[str, Any], key: str, delimiter: str) -> Any:
    return traverse(grains, key, ABSENT, delimiter)


def assign(grains: Mapping[str, Any], key: str, value: Any, *, force: bool = False, delimiter: str = ":") -> Edits:
    """The edit that sets a nested key. Without `force`, no list or mapping replaces a value or is replaced."""
    old = current(grains, key, delimiter)
    if not force and isinstance(old, list | dict):
        raise Conflict(f"The key '{key}' exists but is a dict or a list. {_USE_FORCE}")
    if not force and old is not ABSENT and old is not None and isinstance(value, list | dict):
        raise Conflict(f"The key '{key}' exists and the given value is a dict or a list. {_USE_FORCE}")
    top, *path = key.split(delimiter)
    return {top: _with(deep_copy(grains.get(top)), top, path, value, force)}


def _with(holder: Any, name: str, path: list[str], value: Any, force: bool) -> Any:
    """`holder`, the value of the key `name`, with `value` at `path`."""
    if not path:
        return value
    step, *rest = path
    if isinstance(holder, list):
        for index, item in enumerate(holder):
            if item == step or (isinstance(item, dict) and step in item):
                holder[index] = _with(item, name, path, value, force)
                return holder
        if step.isdecimal() and int(step) < len(holder):
            inner = _with(holder[int(step)], step, rest, value, force)
            holder[int(step) : int(step) + 1] = [] if inner is ABSENT else [inner]
            return holder
        return [*holder, _with(None, name, path, value, force)]
    if not isinstance(holder, dict):
        if holder is not None and holder != step and not force:
            raise Conflict(
                f"The key '{name}' value is '{holder}', which is different from the provided key '{step}'. {_USE_FORCE}"
            )
        holder = {}
    key = next((known for known in holder if str(known) == step), step)
    holder[key] = _with(holder.get(key), step, rest, value, force)
    if holder[key] is ABSENT:
        del holder[key]
    return holder


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def shown(edits: Edits) -> dict[str, Any]:
    return {key: None if value is ABSENT else value for key, value in edits.items()}


def edited_file(data: bytes | None, stored: Mapping[str, Any], edits: Edits) -> bytes:
    """The file that holds `stored`, after `edits`. Other grains keep their text and comments where YAML allows."""
    wanted = {key: value for key, value in {**stored, **edits}.items() if value is not ABSENT}
    file = TextFile(data)
    lines: list[str] = list(file.lines)
    starts = {key: entry.line - 1 for key, entry in outline_yaml(file.text).children.items()} if stored else {}
    for key in sorted(edits, key=lambda key: starts.get(key, len(lines)), reverse=True):
        start = starts.get(key, len(lines))
        end = min((line for line in starts.values() if line > start), default=len(file.lines))
        while end > start and lines[end - 1][:1] in ("", "#"):
            end -= 1
        lines[start : max(start, end)] = [] if edits[key] is ABSENT else _block({key: edits[key]})
    try:
        if (load_yaml("".join(f"{line}\n" for line in lines)) or {}) == wanted:
            return file.render(lines)
    except NatronError:
        pass  # A flow mapping, or an anchor that the edit removed.
    return file.render(_block(wanted))


def _block(grains: dict[str, Any]) -> list[str]:
    return dump_yaml(grains, default_flow_style=False).split("\n")[:-1] if grains else []
