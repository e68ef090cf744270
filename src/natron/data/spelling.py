"""How close two spellings are."""

from __future__ import annotations

import os


def one_slip_apart(typed: str, known: str) -> bool:
    """Whether at most one letter was added, dropped, changed or swapped."""
    if abs(len(typed) - len(known)) > 1:
        return False
    same = len(os.path.commonprefix([typed, known]))  # noqa: RUF071 - these are words, not paths
    one, other = typed[same:], known[same:]
    return one[1:] in (other, other[1:]) or one == other[1:] or one == other[1::-1] + other[2:]
