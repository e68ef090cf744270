"""The manual's table of deliberate differences, and which rows apply to a piece of a tree."""

from __future__ import annotations

import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from natron.sdk.registry import REGISTRIES

_QUOTED = re.compile(r"(\b(?:no|without) )?`([^`]+)`")
_FUNCTION = re.compile(r"[a-z]\w*\.(?:\w+|\*)")


class Difference(NamedTuple):
    """It applies where one of `functions` is used, if there are any, along with all of one list of `words`."""

    message: str
    functions: list[str]
    words: list[list[str]]

    def applies(self, functions: Collection[str], text: str) -> bool:
        is_used = any(fnmatchcase(name, pattern) for pattern in self.functions for name in functions)
        if not is_used and (self.functions or not self.words):
            return False
        # Alone, a word counts only as the name of an argument.
        shape = r"(?<!\w){}" if self.functions else r"- {}(?:\s*:|(?<=True)|(?<=False))"
        found = (all(re.search(shape.format(re.escape(word)), text) for word in words) for words in self.words)
        return not self.words or any(found)


@cache
def differences() -> list[Difference]:
    """A row's topic names functions and arguments in backquotes."""
    table = files(__package__).joinpath("differences.md").read_text(encoding="utf-8")
    rows = [line.strip("| ").split(" | ") for line in table.splitlines() if line.startswith("| ")][1:]
    families = {family for kind in ("modules", "states") for family in REGISTRIES[kind].families()}
    found = []
    for topic, salt, natron in (row for row in rows if len(row) == 3):
        quoted = [word for _, word in _QUOTED.findall(topic)]
        functions = [word for word in quoted if _FUNCTION.fullmatch(word)]
        if not functions and re.search(r"\b(?:functions?|states|rule|certificate)\b", topic):
            functions = [f"{word}.*" for word in quoted if word in families]
        cases = (
            [
                word
                for negated, word in _QUOTED.findall(case)
                if not negated and {word, f"{word}.*"}.isdisjoint(functions)
            ]
            for case in re.split(r", or |, (?=`\w+: )", topic)
        )
        message = f"{topic}. Salt: {salt}. Natron: {natron}".replace("`", "")
        found.append(Difference(message, functions, [words for words in cases if words]))
    return found
