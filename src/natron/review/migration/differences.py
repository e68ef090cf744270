"""The deliberate differences from Salt, and which of them apply to a piece of a tree. differences.toml has the rows."""

from __future__ import annotations

import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files

import msgspec


class Difference(msgspec.Struct, forbid_unknown_fields=True):
    topic: str
    salt: str
    natron: str
    functions: list[str] = []
    arguments: list[str | list[str]] = []
    settings: list[str] = []

    @property
    def message(self) -> str:
        return f"{self.topic}. Salt: {self.salt}. Natron: {self.natron}".replace("`", "")

    def applies(self, functions: Collection[str], text: str) -> bool:
        is_used = any(fnmatchcase(name, pattern) for pattern in self.functions for name in functions)
        if not is_used and (self.functions or not self.arguments):
            return False
        # Alone, a word counts only as the name of an argument.
        shape = r"(?<!\w){}" if self.functions else r"- {}(?:\s*:|(?<=True)|(?<=False))"
        cases = ([each] if isinstance(each, str) else each for each in self.arguments)
        found = (all(re.search(shape.format(re.escape(word)), text) for word in words) for words in cases)
        return not self.arguments or any(found)


class Section(msgspec.Struct, forbid_unknown_fields=True):
    title: str
    rows: list[Difference] = msgspec.field(name="row")


@cache
def sections() -> list[Section]:
    text = files(__package__).joinpath("differences.toml").read_bytes()
    return msgspec.toml.decode(text, type=dict[str, list[Section]])["section"]


def differences() -> list[Difference]:
    return [row for section in sections() for row in section.rows]
