"""A diff as text for a terminal, and as Markdown for a pull request."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from natron.errors import Position
from natron.output.phrases import counted, some_of
from natron.output.text import Style, printable
from natron.review.diff.changes import Change
from natron.review.diff.fleet import FleetDiff
from natron.review.findings import shown_path

_SIGNS = {"add": "+", "remove": "-", "change": "~", "move": "~", "new": "!", "gone": "+", "leave": "?"}
_COLOURS = {"+": "green", "-": "red", "~": "light_yellow", "!": "light_red", "?": "magenta", "@": "cyan", ">": "cyan"}
_LONGEST_COMMENT = 60_000
"""GitHub refuses a comment of more than 65,536 characters."""
_LONGEST_BLOCK = 20_000


class _Section(NamedTuple):
    heading: str
    minions: list[str]
    entries: list[tuple[str, list[str]]]
    """Each title, with the lines below it."""


def as_text(found: FleetDiff, style: Style) -> str:
    def painted(line: str) -> str:
        return style.paint(_COLOURS[line[0]], line) if line[:1] in _COLOURS else line

    lines = [*_sources(found)]
    for heading, minions, entries in _sections(found):
        lines.append(style.paint("light_blue", f"{heading}: {_one_line(some_of(minions))}"))
        for title, below in entries:
            lines += [f"  {painted(title)}", *(f"      {painted(line)}" for line in below)]
        lines.append("")
    return "\n".join([*lines, _summary(found)])


def as_markdown(found: FleetDiff) -> str:
    """Whatever users wrote, even a minion's name, stands inside a fence that it cannot close."""
    parts = [f"**{_summary(found)}**", *([_fenced(sources[:-1], "text")] if (sources := [*_sources(found)]) else [])]
    sections, room = _sections(found), _LONGEST_COMMENT
    for number, (heading, minions, entries) in enumerate(sections):
        lines = [f"# {_one_line(some_of(minions))}"]
        lines += [line for title, below in entries for line in ("", f"@@ {title} @@", *below)]
        block = f"#### {heading}\n\n{_fenced(_shortened(lines), 'diff')}"
        if (room := room - len(block)) < 0:
            parts.append(
                f"This leaves out {counted(len(sections) - number, 'more group')}. `natron diff` shows them all."
            )
            break
        parts.append(block)
    return "\n\n".join(parts)


def _sections(found: FleetDiff) -> list[_Section]:
    """One for each set of minions. Errors come first, then the larger sets, and gaps last."""
    changes: dict[tuple[str, ...], list[Change]] = {}
    for change, minions in found.changes.items():
        changes.setdefault(tuple(minions), []).append(change)
    ordered = sorted(changes.items(), key=lambda item: (item[1][0].kind != "error", -len(item[0]), item[0]))
    sections = [_Section(counted(len(who), "minion"), list(who), list(map(_entry, own))) for who, own in ordered]
    gaps: dict[tuple[str, ...], list[tuple[str, list[str]]]] = {}
    for gap, minions in found.gaps.items():
        first, *rest = gap.reason.split("\n")
        title = f"? {Position(gap.file, gap.line)}: {first}" if gap.file else f"? {first}"
        gaps.setdefault(tuple(minions), []).append((_one_line(title), [_one_line(f" {line}") for line in rest]))
    return sections + [_Section(f"Gaps for {counted(len(who), 'minion')}", list(who), own) for who, own in gaps.items()]


def _entry(change: Change) -> tuple[str, list[str]]:
    kind, action, name, state, function, sls, detail, diff = change
    owner = f"({function} in {sls})" if state == name else f"({function} {state} in {sls})"
    below, noted = diff.split("\n") if diff else [], f": {detail}" if detail else ""
    if kind == "error":
        title = f"{'new error' if action == 'new' else 'error is gone'}: {name} {owner if state else ''}".rstrip(": ")
        below = [f" {line}" for line in detail.split("\n")]
    elif kind in ("pillar", "module"):
        title = f"{kind} {name}"
    elif kind == "order":
        title = f"state {name} {owner} now runs {detail}"
    elif kind == "reaction":
        title = f"would {action} {name} {owner}"
    elif kind == "unmanaged":
        title = f"no longer managed: {detail} {name} {owner}"
    else:
        title = f"{kind} {name} {owner}{noted}"
    return _one_line(f"{_SIGNS.get(action, '>')} {title}"), list(map(_one_line, below))


def _sources(found: FleetDiff) -> Iterator[str]:
    """Where several repositories take part, it is not plain which of them had each revision."""
    if len({place for revision in found.revisions for place in revision.commits}) > 1:
        for revision in found.revisions:
            for place, commit in revision.commits.items():
                yield _one_line(
                    f"{revision.name} is {commit[:12]} in {shown_path(place) if place[0] == '/' else place}"
                )
        yield ""


def _summary(found: FleetDiff) -> str:
    failing, changed = {*found.failing}, {*found.changed}
    counts = {
        "to change": len(changed - failing),
        "with new errors": len(failing),
        "may change behind a gap": len({*found.unsure} - changed),
        "unchanged": len(found.unchanged),
    }
    told = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
    return f"{counted(len(found.minions), 'minion')}: {told}"


def _one_line(text: str) -> str:
    return printable(text.replace("\r", "^M").replace("\n", "\\n"))


def _shortened(lines: list[str]) -> list[str]:
    room = _LONGEST_BLOCK
    for number, line in enumerate(lines):
        if (room := room - len(line) - 1) < 0:
            return [*lines[:number], f"# This leaves out {counted(len(lines) - number, 'more line')}."]
    return lines


def _fenced(lines: list[str], language: str) -> str:
    text = "\n".join(lines)
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}{language}\n{text}\n{fence}"
