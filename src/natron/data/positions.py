"""The order in which Salt takes arguments, where it takes more by position than a built-in signature does.

`tools/positions.py` writes the table.
"""

from __future__ import annotations

import os
from functools import cache


@cache
def orders() -> dict[tuple[str, bool, str], list[str]]:
    """By name, whether it is a state, and `os_family`."""
    with open(os.path.join(os.path.dirname(__file__), "positions.tsv"), encoding="utf-8") as file:
        rows = [line.rstrip("\n").split("\t") for line in file][1:]
    return {
        (name, kind == "states", system): order.split() for kind, names, system, order in rows for name in names.split()
    }


def salts_order(name: str, *, is_state: bool = False, os_family: str = "") -> list[str]:
    """Empty if the signature says it all."""
    return orders().get((name, is_state, os_family), [])
