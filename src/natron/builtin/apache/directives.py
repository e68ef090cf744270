"""Apache's configuration, written from plain data."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from natron.sdk import ArgumentError
from natron.sdk.arguments import as_list


def render(config: Any) -> str:
    """A mapping is a section, whose argument is `this`. A list of values repeats its directive."""
    if config is None:
        raise ArgumentError("'config' has no value")
    return _body(_pairs(config)).removesuffix("\n")


def _pairs(data: Any) -> list[tuple[str, Any]]:
    if not all(isinstance(each, Mapping) for each in as_list(data)):
        raise ArgumentError("'config' and each of its sections must be a mapping, or a list of mappings")
    return [(str(key), value) for each in as_list(data) for key, value in each.items()]


def _body(pairs: Iterable[tuple[str, Any]]) -> str:
    return "".join(f"{_directive(key, value)}\n" for key, value in pairs)


def _directive(key: str, value: Any) -> str:
    if not isinstance(value, Mapping | list):
        return f"{key} {_text(value)}".rstrip(" ")
    if not any(isinstance(each, Mapping) for each in as_list(value)):
        return _body((key, each) for each in value)
    pairs = _pairs(value)
    arguments = [each for inner, each in pairs if inner == "this"]
    if len(arguments) > 1:
        if len(arguments) < len(value):
            raise ArgumentError(f"A section {key} has 'this' twice")
        return "\n".join(_directive(key, each) for each in value)
    opening = " ".join([key, *map(_text, arguments)]).rstrip(" ")
    return f"<{opening}>\n{_body(pair for pair in pairs if pair[0] != 'this')}</{key}>\n"


def _text(value: Any) -> str:
    """YAML reads On and Off as booleans."""
    if isinstance(value, Mapping | list):
        raise ArgumentError(f"'this' must be text, not {value!r}")
    return ("On" if value else "Off") if isinstance(value, bool) else "" if value is None else str(value)
