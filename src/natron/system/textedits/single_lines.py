"""Inserts, replaces or deletes one line, found by its text or its neighbours."""

from __future__ import annotations

import re
from collections.abc import Sequence

from natron.errors import ArgumentError, CommandError
from natron.system.lines import Line, TextFile

MODES = ("ensure", "replace", "delete", "insert")


def edit_line(
    file: TextFile,
    mode: str | None,
    content: str | None,
    *,
    match: str | None = None,
    location: str | None = None,
    before: str | None = None,
    after: str | None = None,
    indent: bool = True,
) -> bytes:
    mode = (mode or "").lower()
    if mode not in MODES:
        raise ArgumentError(f"The mode must be one of {', '.join(MODES)}" + (f", not '{mode}'" if mode else ""))
    if content is None and (mode != "delete" or not match):
        raise ArgumentError("Content can only be empty if mode is delete and match is given")
    content = (content or "").rstrip("\r\n")
    lines: list[str] = list(file.lines)

    def beside(neighbour: int) -> list[str]:
        """The content, indented like another line."""
        model = lines[neighbour]
        return (model[: len(model) - len(model.lstrip())] + content.lstrip() if indent else content).split("\n")

    def put(start: int, end: int, new: list[str]) -> None:
        old = lines[end - 1] if end > start else None
        lines[start:end] = [*new[:-1], old.changed(new[-1]) if isinstance(old, Line) else new[-1]]

    def holds(start: int) -> bool:
        return start >= 0 and [line.strip() for line in lines[start : start + len(wanted)]] == wanted

    wanted = [line.strip() for line in content.split("\n")]
    if mode in ("delete", "replace"):
        found = _matching(lines, match or content) if match or content else []
        if found and mode == "delete":
            lines = [line for line in lines if line != lines[found[0]]]
        elif found and lines[found[0] : found[0] + len(wanted)] != beside(found[0]):
            put(found[0], found[0] + 1, beside(found[0]))
    elif mode == "insert" and location:
        if location not in ("start", "end"):
            raise ArgumentError(f"The location must be start or end, not '{location}'")
        if location == "start" and not holds(0):
            put(0, 0, content.split("\n"))
        elif location == "end" and not holds(len(lines) - len(wanted)):
            put(len(lines), len(lines), beside(-1) if lines else content.split("\n"))
    elif mode == "ensure" and before and after:
        upper, lower = _only(lines, after, "after"), _only(lines, before, "before")
        if lower <= upper:
            raise CommandError("The line matched by 'before' must come later than the one matched by 'after'")
        if not (lower - upper - 1 == len(wanted) and holds(upper + 1)):
            if lower - upper > 2:
                raise CommandError("Found more than one line between the boundaries 'before' and 'after'")
            put(upper + 1, lower, beside(upper))
    elif before:
        if after:
            _only(lines, after, "after")
        lower = _only(lines, before, "before", wanted)
        if not holds(lower - len(wanted)):
            put(lower, lower, beside(max(lower - 1, 0) if mode == "ensure" else lower))
    elif after:
        upper = _only(lines, after, "after", wanted)
        if not holds(upper + 1):
            put(upper + 1, upper + 1, beside(upper))
    else:
        needed = "location, before or after" if mode == "insert" else "before or after"
        raise ArgumentError(f"The mode {mode} needs {needed}")
    return file.render(lines)


def _matching(lines: Sequence[str], probe: str) -> list[int]:
    """The lines that hold `probe` as a fragment, or match it as a regular expression."""
    try:
        pattern = re.compile(probe)
    except re.error:
        pattern = re.compile(re.escape(probe))
    return [number for number, line in enumerate(lines) if probe in line or pattern.search(line)]


def _only(lines: Sequence[str], probe: str, argument: str, own: Sequence[str] = ()) -> int:
    """The one line that `probe` finds, not counting the `own` lines that an earlier run inserted."""
    found = _matching(lines, probe)
    if len(found) > 1:
        found = [number for number in found if lines[number].strip() not in own] or found
    if len(found) > 1:
        numbers = ", ".join(str(number + 1) for number in found[:10])
        raise CommandError(f"'{argument}' must match one line, but '{probe}' matches lines {numbers}")
    if not found:
        raise CommandError(f"'{argument}' must match one line, but '{probe}' matches none")
    return found[0]
