"""Reads the states of an SLS from its text, so that the branches that one minion's data never takes are seen too."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from natron.data.yamlio import load_yaml
from natron.errors import NatronError
from natron.review.migration.texts import blank
from natron.review.unknown import MARK, UNKNOWN

_STATEMENT = re.compile(
    r"\{%[-+]?\s*(?:load_(?:yaml|json|text)\b.*?endload|set\s+\w+\s*(?:\|[^=%]*)?-?%\}.*?endset).*?%\}|\{%.*?%\}", re.S
)
_EXPRESSION = re.compile(r"\{\{.*?\}\}|\$\{[^{}\n]*\}", re.S)
_FOLDER = re.compile(r"\{\{-?\s*(?:slspath|tpldir)\s*-?\}\}")
_ENTRY = re.compile(r"""("[^"]*"|'[^']*'|[^\s"'].*?)\s*:(?:\s+(.*))?""")
_FUNCTION = re.compile(r"\w+(?:\.\w+)+")
_NOT_IDS = ("include", "exclude")


@dataclass
class Entry:
    """One line of YAML, with those below it. An item of a list counts as deeper than a key in the same column."""

    line: int
    depth: float
    text: str
    children: list[Entry] = field(default_factory=list)

    @property
    def is_item(self) -> bool:
        return self.text.startswith("- ")

    @property
    def parts(self) -> tuple[str, str | None]:
        """Its key and the text after that, which is None on a line that has no key."""
        text = re.sub(r"\s+#.*", "", self.text.removeprefix("- ").lstrip())
        match = _ENTRY.fullmatch(text)
        return (match[1].strip("\"'"), match[2] or "") if match else (text, None)

    @property
    def value(self) -> Any:
        """What its key is set to, or a stand-in if the branches of a template leave no valid YAML."""
        try:
            data = load_yaml("\n".join(each.indented for each in self._all()))
            return next(iter((data[0] if self.is_item else data).values()))
        except (NatronError, AttributeError, LookupError, TypeError, StopIteration):
            return UNKNOWN

    @property
    def indented(self) -> str:
        return " " * int(self.depth) + self.text

    def _all(self) -> Iterator[Entry]:
        yield self
        for child in self.children:
            yield from child._all()


class Declared(NamedTuple):
    """A state, or a call of a reactor. `lines` has the line of each argument."""

    line: int
    function: str
    id: str
    arguments: dict[str, Any]
    lines: dict[str, int]
    is_short: bool = False
    """Whether its function is an item of the list, which is also how a list of data looks."""


def entries(text: str, path: str) -> list[Entry]:
    """The top-level keys of a template of YAML. It has no statements then, and a stand-in for each expression."""
    text = _FOLDER.sub(lambda _: posixpath.dirname(path) or ".", _STATEMENT.sub(blank, text))
    text = _EXPRESSION.sub(lambda match: MARK + blank(match), text)
    stack = [Entry(0, -1, "")]
    for number, line in enumerate(text.split("\n"), 1):
        content, column = line.strip(), len(line) - len(line.lstrip())
        # What a macro prints may be indented in any way.
        if not content or content.startswith(("#", "%")) or (content == MARK and column <= max(stack[-1].depth, 0)):
            continue
        entry = Entry(number, column + 0.5 * content.startswith("- "), content)
        while stack[-1].depth >= entry.depth:
            stack.pop()
        stack[-1].children.append(entry)
        stack.append(entry)
    return stack[0].children


def declarations(tops: list[Entry]) -> Iterator[Declared]:
    for top in _ids(tops):
        name, rest = top.parts
        if rest and _FUNCTION.fullmatch(rest) and rest.count(".") == 1 and not rest[0].isdigit():
            yield Declared(top.line, rest, name, {}, {}, is_short=True)
        for entry in top.children if rest == "" else ():
            if not entry.is_item and (found := _declared(name, entry)):
                yield found


def has_data(tops: list[Entry]) -> bool:
    """Whether anything in it has a shape that no state has."""
    for top in _ids(tops):
        name, rest = top.parts
        if name == "mine_functions" or (rest and not _FUNCTION.fullmatch(rest) and MARK not in rest):
            return True
        for entry in (each for each in top.children if MARK not in each.text):
            holds_keys = any(not each.is_item and each.parts[1] is not None for each in entry.children)
            holds_names = any(each.parts[1] is None and not each.parts[0].isidentifier() for each in entry.children)
            if entry.is_item or holds_keys or holds_names or (entry.parts[1] or "[")[0] != "[":
                return True
    return False


def _ids(tops: list[Entry]) -> Iterator[Entry]:
    for top in tops:
        if top.parts[0] == "extend":
            yield from top.children
        elif top.parts[0] not in _NOT_IDS and not top.is_item:
            yield top


def _declared(name: str, entry: Entry) -> Declared | None:
    (function, rest), line, is_short = entry.parts, entry.line, False
    items = [each for each in entry.children if each.is_item]
    if "." not in function and (bare := next((each for each in items if each.parts[1] is None), None)):
        function, line, is_short = f"{function}.{bare.parts[0]}", bare.line, True
    if not _FUNCTION.fullmatch(function) or MARK in function or (rest or "[")[0] != "[":
        return None
    given = {each.parts[0]: each for each in items if each.parts[1] is not None}
    arguments = {key: each.value for key, each in given.items()}
    lines = {key: each.line for key, each in given.items()}
    for each in flow if rest and isinstance(flow := entry.value, list) else ():
        arguments |= each if isinstance(each, dict) else {}
    return Declared(line, function, name, arguments, lines, is_short)
