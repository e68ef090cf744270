"""Counts and lists of names, as reports word them."""

from __future__ import annotations

from collections.abc import Sequence

_MOST_NAMED = 8


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def some_of(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
