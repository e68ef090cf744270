"""Reads files as text, and finds where they name Salt's own programs and folders."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

MAX_SIZE = 2 << 20
"""Bytes. Anything larger is a payload, not a state or a template."""

_COMMENT = re.compile(r"\{#.*?#\}", re.S)
_PROGRAM = re.compile(
    r"(?<![\w.-])salt-(?:cloud|ssh|call|run|key|cp|pip)(?![\w-])"
    r"|/etc/salt\b|/opt/saltstack\b|/var/(?:cache|log|run)/salt\b|\bpy3\d*-salt\b|\bbootstrap-salt\b"
    r"""|(?:(?:name|onlyif|unless):\s+["']?|(?:sudo|root|&&|[;|*])\s+|bin/|^\s*)salt\s+\S.*?\s[a-z_]+\.[a-z_]+\b"""
    r"|^\s*(?:import|from) salt\b"
)
_DAEMON = re.compile(
    r"""(?:^(?:\s*-\s+)?|(?:name|service|pkgs?|package)["']?:[\s\["']*"""
    r"""|(?:systemctl|service|install|pkill) .*|init\.d/)"""
    r"(salt-(?:minion|master|api|syndic|proxy|common))(?![\w-]|\.(?!service))"
)
"""Only where it names a package or a service, since hosts and roles are called salt-master too."""


class Block(NamedTuple):
    """One top-level key of an SLS with all below it, or the whole of another file."""

    line: int
    lines: list[str]

    def numbered(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.lines, self.line)


def read(path: str) -> str:
    """A file's text, or nothing if it is not text."""
    with open(path, "rb") as file:
        data = file.read(MAX_SIZE + 1)
    return "" if len(data) > MAX_SIZE or b"\0" in data else data.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def without_comments(text: str) -> str:
    return _COMMENT.sub(blank, text) if "#}" in text else text


def blocks(text: str) -> Iterator[Block]:
    block = Block(1, [])
    for number, line in enumerate(text.split("\n"), 1):
        if block.lines and line[:1].strip() and not line.startswith(("#", "{%", "-")):
            yield block
            block = Block(number, [])
        block.lines.append(line)
    yield block


def salt_mention(block: Block) -> tuple[int, str] | None:
    """The first line that names one of Salt's programs or folders, and that name. The rest may hold a secret."""
    for number, line in block.numbered():
        if "salt" in line and not line.lstrip().startswith("#") and (match := _PROGRAM.search(line[:2000])):
            return number, "salt" if " " in match[0] else match[0]
        if "salt-" in line and not line.lstrip().startswith("#") and (match := _DAEMON.search(line[:2000])):
            return number, match[1]
    return None


def blank(match: re.Match[str]) -> str:
    """What stands in for a match, so that later lines keep their numbers."""
    return "\n" * match[0].count("\n")
