"""What the rules of all the tools have in common."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Sequence

from natron.errors import ArgumentError, CommandError


def split_rule(rule: str) -> list[str]:
    try:
        return shlex.split(rule)
    except ValueError as error:
        raise ArgumentError(f"Cannot read the rule {rule!r}: {error}") from None


def require_value(key: str, value: object) -> None:
    """For a keyword that narrows a rule, which would match everyone if the keyword were dropped."""
    if value is False or value in (None, "", []):
        raise ArgumentError(f"'{key}' has no value", hint="To match any, leave it out")


def gaps(before: Sequence[str], now: Sequence[str], most: int | None = None) -> list[tuple[int, str]]:
    """Each lost rule, in order, with the index in `now` that it goes in front of.

    More than `most` different ones mean that someone has deleted rules since, and those must not come back.
    """
    left, place, found = Counter(now), 0, []
    for rule in before:
        if not left[rule]:
            found.append((place, rule))
            continue
        left[rule] -= 1
        if rule in now[place:]:
            place = now.index(rule, place) + 1
    if most is not None and len({rule for _, rule in found}) > most:
        raise CommandError("Other rules have been deleted from the chain since, so none is put back")
    return found
