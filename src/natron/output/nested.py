"""The default outputter: any data as an indented outline."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from natron.output.text import Style


def nested(data: Any, style: Style) -> str:
    return "\n".join(outline(data, style, style.opts.nested_indent or 0))


def outline(data: Any, style: Style, indent: int = 0) -> list[str]:
    """The lines for `data`. A failed job's keys and bullets are red."""
    lines: list[str] = []
    add, safe, codes = lines.append, style.safe, style.codes
    end, green, yellow = codes["end"], codes["green"], codes["light_yellow"]
    heading, bullet = (codes["red"], codes["red"]) if style.retcode else (codes["cyan"], green)

    def walk(value: Any, margin: str, prefix: str) -> None:
        if isinstance(value, bytes):
            value = _decoded(value)
        if isinstance(value, str):
            for line in value.splitlines():
                add(f"{margin}{green}{prefix}{safe(line)}{end}")
                prefix = " " * len(prefix)
        elif value is None or isinstance(value, int | float):
            add(f"{margin}{yellow}{prefix}{value}{end}")
        elif isinstance(value, list | tuple):
            for item in value:
                if isinstance(item, list | tuple | Mapping):
                    add(f"{margin}{bullet}|_{end}")
                    walk(item, f"{margin}  ", "" if isinstance(item, Mapping) else "- ")
                else:
                    walk(item, margin, "- ")
        elif isinstance(value, Mapping):
            if margin:
                add(f"{margin}{heading}----------{end}")
            for key in sorted_keys(value):
                add(f"{margin}{heading}{prefix}{safe(key)}{end}:")
                walk(value[key], f"{margin}    ", "")
        else:
            walk(sorted(value, key=str) if isinstance(value, set | frozenset) else str(value), margin, prefix)

    walk(data, " " * indent, "")
    return lines


def no_return(data: Any, style: Style) -> str:
    """Minions that did not answer, each with the reason."""
    if not isinstance(data, Mapping):
        return nested(data, style)
    lines = []
    for minion in sorted_keys(data):
        lines.append(f"{style.paint('cyan', style.safe(minion))}:")
        lines += [style.paint("red", f"    {style.safe(line)}") for line in str(data[minion]).splitlines()]
    return "\n".join(lines)


def sorted_keys(mapping: Mapping[Any, Any]) -> list[Any]:
    if type(mapping).__name__ == "OrderedDict":
        return list(mapping)
    try:
        return sorted(mapping)
    except TypeError:
        return sorted(mapping, key=str)


def _decoded(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return repr(data)
