"""Finds unquoted values that YAML reads as another number than was written, where text was meant."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from natron.data.secret_names import secrecy
from natron.data.yamlio import Outline, outline_yaml, plain_scalar

_SUSPECT = re.compile(r"[\s\[,](?:\+|\.(?=\d)|-0|-?0[\dxb]|-?\d+(?:[_:]\d|\.(?:\d*[0_eE])?(?!\d)|\.0000|\.\d{15}))")
"""A quick look, so that most files are not parsed again."""
_LABEL = re.compile(r"(?:^|[_.-])(?:versions?|ver|release|tag|rev|revision|branch|commit)$", re.I)
_BASE_60 = re.compile(r"[-+]?\d+(?::\d+)+")


class Misread(NamedTuple):
    keys: tuple[Any, ...]
    line: int
    written: str
    value: int | float

    @property
    def key(self) -> str:
        """The nearest key above it."""
        return next((key for key in reversed(self.keys) if isinstance(key, str)), "")

    @property
    def is_surely_text(self) -> bool:
        """Whatever reads it: a version, a password, or a time, address or pair of ports that is taken for base 60."""
        return bool(_LABEL.search(self.key) or _BASE_60.fullmatch(self.written)) or secrecy(self.key) == "yes"

    def message(self, *, may_be_secret: bool = False) -> str:
        if secrecy(self.key) != "no" or (may_be_secret and not _LABEL.search(self.key)):
            return f"YAML reads a value of '{self.key}' as a number that differs from what is written"
        return f"YAML reads {self.written} in '{self.key}' as the number {self.value}"


HINT = "Put it in quotes"


def misread_numbers(text: str) -> list[Misread]:
    """Each number in a YAML text that does not print as it was written, such as 1.10, 0123 or 22:22."""
    return list(_walk(outline_yaml(text), ())) if _SUSPECT.search(text) else []


def _walk(node: Outline, keys: tuple[Any, ...]) -> Iterator[Misread]:
    value = plain_scalar(node.plain)
    if type(value) in (int, float) and str(value) != node.plain and any(map(str.isdigit, node.plain)):
        yield Misread(keys, node.line, node.plain, value)
    # A key such as 80 is there twice, as text and as a number.
    for key, child in {id(child): (key, child) for key, child in reversed(node.children.items())}.values():
        yield from _walk(child, (*keys, key))
