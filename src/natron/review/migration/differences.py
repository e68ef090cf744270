"""The deliberate differences from Salt, and which of them apply to a piece of a tree. differences.toml has the rows."""

from __future__ import annotations

from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files
from typing import Any

import msgspec


class Difference(msgspec.Struct, forbid_unknown_fields=True):
    topic: str
    salt: str
    natron: str
    functions: list[str] = []
    arguments: list[str | list[str]] = []
    settings: list[str] = []
    stops: bool = False

    @property
    def message(self) -> str:
        return f"{self.topic}. Salt: {self.salt}. Natron: {self.natron}".replace("`", "")

    def applies(self, function: str, given: Mapping[str, Any]) -> bool:
        """Whether it is about one state or call, with these arguments."""
        if not any(fnmatchcase(function, each) for each in self.functions) and (self.functions or not self.arguments):
            return False
        cases = ([each] if isinstance(each, str) else each for each in self.arguments)
        return not self.arguments or any(all(_is_given(each, given) for each in case) for case in cases)


def _is_given(condition: str, given: Mapping[str, Any]) -> bool:
    """A name alone must be set, and not to False. `name: glob` must have such a value."""
    name, _, pattern = condition.partition(": ")
    if pattern:
        return name in given and fnmatchcase(str(given[name]), pattern)
    return given.get(name) not in (None, False, "", [])


class Section(msgspec.Struct, forbid_unknown_fields=True):
    title: str
    rows: list[Difference] = msgspec.field(name="row")


@cache
def sections() -> list[Section]:
    text = files(__package__).joinpath("differences.toml").read_bytes()
    return msgspec.toml.decode(text, type=dict[str, list[Section]])["section"]


def differences() -> list[Difference]:
    return [row for section in sections() for row in section.rows]
