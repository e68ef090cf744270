"""The outputters that print columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from natron.output.highstate import milliseconds
from natron.output.nested import nested, sorted_keys
from natron.output.text import Style
from natron.wire.summary import is_state_run


def table(data: Any, style: Style) -> str:
    """Lists of mappings as tables. Anything else is nested."""
    return "\n".join(_tables(data, style, ""))


def profile(data: Any, style: Style) -> str:
    """The states of a run from the quickest to the slowest."""
    if not isinstance(data, Mapping) or not all(map(is_state_run, data.values())):
        return nested(data, style)
    timings = sorted((milliseconds(result), key.split("_|-")) for run in data.values() for key, result in run.items())
    rows = [[parts[2], f"{parts[0]}.{parts[-1]}", f"{duration:0.4f}"] for duration, parts in timings]
    heading = ["name", "mod.fun", "duration (ms)"]
    aligned = [[name, function, duration.rjust(len(heading[-1]))] for name, function, duration in rows]
    return "\n".join(_grid([heading, *aligned], style, "    "))


def _tables(data: Any, style: Style, margin: str) -> list[str]:
    if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        labels = sorted_keys({key: None for row in data for key in row})
        heading = [str(label).replace("_", " ").title() for label in labels]
        return _grid([heading, *([row.get(label, "") for label in labels] for row in data)], style, margin)
    if isinstance(data, list) and data and all(isinstance(item, str) for item in data):
        return _grid([[item] for item in data], style, margin)
    if not isinstance(data, Mapping):
        return [margin + line for line in nested(data, style).splitlines()]
    lines = []
    for key in sorted_keys(data):
        lines += [margin + style.paint("cyan", f"{style.safe(key)}:"), margin + style.paint("cyan", "----------")]
        lines += _tables(data[key], style, f"{margin}    ")
    return lines


def _grid(rows: Sequence[Sequence[Any]], style: Style, margin: str) -> list[str]:
    cells = [[" ".join(style.safe(cell).splitlines()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    rule = margin + style.paint("cyan", "-" * (sum(widths) + 3 * len(widths) + 1))
    lines = [rule]
    for row in cells:
        text = " | ".join(cell.center(width) for cell, width in zip(row, widths, strict=True))
        lines += [margin + style.paint("green", f"| {text} |"), rule]
    return lines
