"""The mail aliases file, where a line that starts with white space continues the one before."""

from __future__ import annotations

import re
from collections.abc import Iterator

from natron.errors import ArgumentError
from natron.system.lines import TextFile
from natron.system.settings.assignments import one_line

_ALIAS = re.compile(r'("[^"]*"|[^\s#:]+)\s*:\s*(.*?)(\s+#[^"]*|\s*)')


def _entries(file: TextFile) -> Iterator[tuple[list[int], re.Match[str], str]]:
    """Each alias's line numbers, first line and whole target."""
    lines = file.lines
    for at, line in enumerate(lines):
        if match := _ALIAS.fullmatch(line):
            numbers = [at]
            for later in range(at + 1, len(lines)):
                if lines[later].strip()[:1] in ("", "#"):
                    continue
                if not lines[later][0].isspace():
                    break
                numbers.append(later)
            yield numbers, match, " ".join([match[2], *(lines[more].strip() for more in numbers[1:])]).strip()


def read_aliases(data: bytes | None) -> dict[str, str]:
    return {match[1]: target for _, match, target in _entries(TextFile(data))}


def same_target(one: str, other: str) -> bool:
    return re.split(r"\s*,\s*", one.strip()) == re.split(r"\s*,\s*", other.strip())


def with_alias(data: bytes | None, alias: str, target: str | None) -> bytes:
    """The file with one alias set, or for None removed."""
    new = None if target is None else one_line("An alias", f"{alias}: {target.strip()}")
    if new and not ((match := _ALIAS.fullmatch(new)) and match[1] == alias and match[2]):
        raise ArgumentError(f"'{new}' is not an alias and a target")
    file = TextFile(data)
    lines: dict[int, str] = dict(enumerate(originals := file.lines))
    for numbers, match, _ in _entries(file):
        if match[1] == alias:
            for at in numbers[1:] if new else numbers:
                del lines[at]
            if new:
                lines[numbers[0]], new = originals[numbers[0]].changed(new + match[3]), None
    return file.render([*lines.values(), *([new] if new else [])])
