"""The outputter of `natron key`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from natron.output.nested import nested
from natron.output.text import Style

_SECTIONS = {
    "local": ("Local Keys:", "magenta"),
    "minions": ("Accepted Keys:", "green"),
    "minions_denied": ("Denied Keys:", "magenta"),
    "minions_pre": ("Unaccepted Keys:", "red"),
    "minions_rejected": ("Rejected Keys:", "blue"),
}


def keys(data: Any, style: Style) -> str:
    """Each section holds a list of ids, or a mapping of ids to fingerprints or public keys."""
    if not isinstance(data, Mapping) or not data.keys() <= _SECTIONS.keys():
        return nested(data, style)
    margin = " " * (indent if isinstance(indent := style.opts.output_indent, int) else 0)
    lines = []
    for section in sorted(data):
        title, colour = _SECTIONS[section]
        lines.append(style.paint(f"light_{colour}", margin + title))
        for name in sorted(data[section]):
            detail = f":  {data[section][name]}" if isinstance(data[section], Mapping) else ""
            lines.append(style.paint(colour, style.safe(f"{margin}{name}{detail}")))
    return "\n".join(lines)
