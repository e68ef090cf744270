"""Inserts, replaces or deletes one line, found by its text or its neighbours."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from natron.errors import ArgumentError, CommandError
from natron.host.lines import Line, TextFile
from natron.sdk.groups import argument_group

MODES = ("ensure", "replace", "delete", "insert")
_ONLY_TEXT = re.compile(r"^\[[A-Za-z_ ]{2,}\]$|\|\|")
"""Text such as `[main]` or `a || b`, which as a regular expression would match almost any line."""


@argument_group
class LineEdit(NamedTuple):
    """What `file.line` writes, and where."""

    content: str | None = None
    match: str | None = None
    mode: str | None = None
    location: str | None = None
    before: str | None = None
    after: str | None = None


def edit_line(file: TextFile, edit: LineEdit, indent: bool = True, rivals: Collection[str] = ()) -> bytes:
    """`rivals` are the stripped lines that others put in the same place, which may lie between it and the content."""
    content, match, mode, location, before, after = edit
    mode = (mode or "").lower()
    if mode not in MODES:
        raise ArgumentError(f"The mode must be one of {', '.join(MODES)}" + (f", not '{mode}'" if mode else ""))
    if content is None and (mode != "delete" or not match):
        raise ArgumentError("Content can only be empty if mode is delete and match is given")
    content = (content or "").replace("\r\n", "\n").rstrip("\r\n")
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

    def holds_near(start: int, step: int) -> bool:
        """Whether the content comes next from `start`, looking down or up, with only rivals between."""
        while 0 <= start < len(lines):
            if holds(start if step > 0 else start - len(wanted) + 1):
                return True
            if lines[start].strip() not in rivals:
                break
            start += step
        return False

    wanted = [line.strip() for line in content.split("\n")]
    own = {*wanted, *rivals}
    if mode == "delete":
        finds = _finder(match) if match else _content_finder(content)
        lines = [line for line in lines if not finds(line)]
    elif mode == "replace":
        # Matches are replaced until one still matches afterwards, so a second run has nothing to do.
        finds = _finder(match) if match else _content_finder(content)
        found = [number for number, line in enumerate(lines) if finds(line)]
        growth = 0
        for number in found:
            at = number + growth
            if any(holds(at - offset) for offset in range(1, len(wanted))):
                break
            new = beside(at)
            if lines[at : at + len(new)] != new:
                put(at, at + 1, new)
                growth += len(new) - 1
            if any(map(finds, new)):
                break
    elif mode == "insert" and location:
        if location not in ("start", "end"):
            raise ArgumentError(f"The location must be start or end, not '{location}'")
        if location == "start" and not holds_near(0, 1):
            put(0, 0, content.split("\n"))
        elif location == "end" and not holds_near(len(lines) - 1, -1):
            put(len(lines), len(lines), beside(-1) if lines else content.split("\n"))
    elif mode == "ensure" and before and after:
        upper, lower = _only(lines, after, "after", own), _only(lines, before, "before", own)
        if lower <= upper:
            raise CommandError("The line matched by 'before' must come later than the one matched by 'after'")
        if not (lower - upper - 1 == len(wanted) and holds(upper + 1)):
            if lower - upper > 2:
                raise CommandError("Found more than one line between the boundaries 'before' and 'after'")
            put(upper + 1, lower, beside(upper))
    elif before:
        if after:
            _only(lines, after, "after", own)
        lower = _only(lines, before, "before", own)
        if not holds_near(lower - 1, -1):
            put(lower, lower, beside(max(lower - 1, 0) if mode == "ensure" else lower))
    elif after:
        upper = _only(lines, after, "after", own)
        if not holds_near(upper + 1, 1):
            put(upper + 1, upper + 1, beside(upper))
    else:
        needed = "location, before or after" if mode == "insert" else "before or after"
        raise ArgumentError(f"The mode {mode} needs {needed}")
    return file.render(lines)


def _pattern(probe: str) -> re.Pattern[str]:
    try:
        return re.compile(re.escape(probe) if _ONLY_TEXT.search(probe) else probe)
    except (re.error, OverflowError):
        return re.compile(re.escape(probe))


def _finder(probe: str) -> Callable[[str], object]:
    """A test for the lines that hold `probe` as a fragment, or match it as a regular expression."""
    probe = probe.rstrip("\r\n") or probe
    search = _pattern(probe).search
    return lambda line: probe in line or search(line)


def _content_finder(content: str) -> Callable[[str], object]:
    """Content that stands in for `match` is not found inside a longer word: `10.0.0.1` is not in `10.0.0.10`."""
    if content.startswith("^"):
        return _finder(content)
    if "\n" in content:
        raise ArgumentError("Content of several lines needs 'match', which finds one line", hint="Or use file.replace")
    whole, edge = _pattern(content).fullmatch, r"(?!(?<=\w)\w)"
    words = re.compile(edge + re.escape(content.strip()) + edge).search
    return lambda line: content.strip() and (words(line) or whole(line.strip()))


def _only(lines: Sequence[str], probe: str, argument: str, own: Collection[str]) -> int:
    """The one line that `probe` finds, not counting the `own` lines that an earlier run inserted."""
    finds = _finder(probe)
    found = [number for number, line in enumerate(lines) if finds(line)]
    if len(found) > 1:
        found = [number for number in found if lines[number].strip() not in own] or found
    if len(found) > 1:
        numbers = ", ".join(str(number + 1) for number in found[:10])
        raise CommandError(f"'{argument}' must match one line, but '{probe}' matches lines {numbers}")
    if not found:
        raise CommandError(f"'{argument}' must match one line, but '{probe}' matches none")
    return found[0]
