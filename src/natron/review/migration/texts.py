"""Reads a tree's files as text, so that the branches that one minion's grains never take are seen too."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

MAX_SIZE = 2 << 20
"""Bytes. Anything larger is a payload, not a state or a template."""

_COMMENT = re.compile(r"\{#.*?#\}", re.S)
_CALL = re.compile(r"""\b(?:salt|__salt__)(?:\[\s*["'](\w+\.\w+)["']\s*\]|\.(\w+\.\w+)\s*\()""")
_DECLARATION = re.compile(r"(\s+)([a-z]\w*(?:\.\w+)*)\s*(?::.*)?")
_ONE_LINE = re.compile(r"[^\s#{].*:\s+([a-z]\w*\.\w+)\s*")
_ITEM = re.compile(r"\s*- (?:name:\s*)?([a-z]\w*\.\w+)\s*(?::.*)?")
_BARE_ITEM = re.compile(r"\s*- (\w+)\s*")
_DATA = re.compile(r"\{%-?\s*(?:load_(?:yaml|json|text)\b.*?endload|set\s+\w+\s*-?%\}.*?endset)|\{%.*?%\}", re.S)
_REACTIONS = {"local": "modules", "cmd": "modules", "caller": "modules", "runner": "runners"}
_CALLERS = {"module.run": "modules", "module.wait": "modules", "salt.function": "modules", "salt.runner": "runners"}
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


class Use(NamedTuple):
    line: int
    kind: str
    name: str


class Block(NamedTuple):
    """One top-level key of an SLS with all below it, or the whole of another file."""

    line: int
    lines: list[str]

    def numbered(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.lines, self.line)


def read(path: str) -> str:
    """A file without its Jinja comments, or nothing if it is not text."""
    with open(path, "rb") as file:
        data = file.read(MAX_SIZE + 1)
    if len(data) > MAX_SIZE or b"\0" in data:
        return ""
    text = data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    return _COMMENT.sub(_blank, text) if "#}" in text else text


def blocks(text: str) -> Iterator[Block]:
    block = Block(1, [])
    for number, line in enumerate(text.split("\n"), 1):
        if block.lines and line[:1].strip() and not line.startswith(("#", "{%", "-")):
            yield block
            block = Block(number, [])
        block.lines.append(line)
    yield block


def without_statements(text: str) -> str:
    """The YAML of an SLS: no Jinja statement, and none of the data that one loads."""
    return _DATA.sub(_blank, text) if "%}" in text else text


def calls(text: str) -> Iterator[Use]:
    """The execution functions that a template or a module names."""
    for number, line in enumerate(text.split("\n"), 1):
        for match in _CALL.finditer(line) if "salt" in line else ():
            if (
                not (match[2] or "").startswith(("utils.", "exceptions.", "config.", "client.", "loader."))
                or "{" in line
            ):
                yield Use(number, "modules", match[1] or match[2])


def declarations(block: Block) -> Iterator[Use]:
    """The states of a block, in the long or the short form, the functions that they call, and a reactor's calls."""
    if match := _ONE_LINE.fullmatch(block.lines[0]):
        yield Use(block.line, "states", match[1])
    indent, declared = None, ""
    for number, line in list(block.numbered())[1:]:
        if (match := _DECLARATION.fullmatch(line)) and len(match[1]) <= (indent or len(match[1])):
            indent, declared = len(match[1]), match[2]
            family, _, rest = declared.partition(".")
            if "." not in rest:
                yield from [Use(number, "states", declared)] if rest else ()
            elif family in _REACTIONS:
                yield Use(number, _REACTIONS[family], rest)
        elif indent and len(line) - len(line.lstrip()) <= 2 * indent:
            if "." not in declared and (match := _BARE_ITEM.fullmatch(line)):
                yield Use(number, "states", declared := f"{declared}.{match[1]}")
            elif declared in _CALLERS and (match := _ITEM.fullmatch(line)):
                yield Use(number, _CALLERS[declared], match[1])


def salt_mention(block: Block) -> tuple[int, str] | None:
    """The first line that names one of Salt's programs or folders, and that name. The rest may hold a secret."""
    for number, line in block.numbered():
        if "salt" in line and not line.lstrip().startswith("#") and (match := _PROGRAM.search(line[:2000])):
            return number, "salt" if " " in match[0] else match[0]
        if "salt-" in line and not line.lstrip().startswith("#") and (match := _DAEMON.search(line[:2000])):
            return number, match[1]
    return None


def _blank(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")
