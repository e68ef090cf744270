"""Where the rules that a chain has lost belong among those that it has now."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from natron.errors import CommandError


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
