"""Files of `key=value` lines, as the shell reads them, such as locale.conf and loader.conf."""

from __future__ import annotations

import re

from natron.errors import ArgumentError
from natron.host.lines import TextFile

_ASSIGNMENT = re.compile(
    r"(?P<lead>\s*(?:export\s+)?(?P<key>[^\s#;=]+)\s*=(?:\s+(?=[^\s#]))?)"
    r"""(?P<value>(?:"(?:\\.|[^"\\])*"|'[^']*')?.*?)(?P<tail>\s+#.*|\s*)"""
)


def one_line(what: str, text: str) -> str:
    """Text that cannot start a second line of the file that it goes into."""
    if any(character in text for character in "\r\n\0"):
        raise ArgumentError(f"{what} must be one line")
    return text


def _plain(value: str) -> str:
    quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    return " ".join((value[1:-1] if quoted else value).split())


def read_assignments(data: bytes | None) -> dict[str, str]:
    """The last value of each key, unquoted and with single spaces."""
    matches = filter(None, map(_ASSIGNMENT.fullmatch, TextFile.for_unix(data).lines))
    return {match["key"]: _plain(match["value"]) for match in matches}


def with_assignment(data: bytes | None, key: str, value: str) -> bytes:
    """The file with `key` set wherever it is assigned, or else at the end."""
    one_line(f"The value of {key}", value)
    file = TextFile.for_unix(data)
    lines: list[str] = []
    for line in file.lines:
        match = _ASSIGNMENT.fullmatch(line)
        stale = match and match["key"] == key and _plain(match["value"]) != _plain(value)
        lines.append(line.changed(match["lead"] + value + match["tail"]) if match and stale else line)
    if key not in read_assignments(data):
        lines.append(f"{key}={value}")
    return file.render(lines)
