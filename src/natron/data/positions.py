"""The order in which Salt takes arguments, where it takes more by position than a built-in signature does.

`tools/positions.py` writes the table.
"""

from __future__ import annotations

import os
from functools import cache

BY_SYSTEM = frozenset(
    {
        *("pkg.autoremove", "pkg.hold", "pkg.install", "pkg.list_pkgs", "pkg.list_upgrades", "pkg.purge"),
        *("pkg.refresh_db", "pkg.remove", "pkg.unhold", "pkg.upgrade", "user.add"),
        *("pkg.del_repo", "pkg.get_repo", "pkg.list_repos", "pkg.mod_repo"),
    }
)
"""The functions whose order depends on the grain `os_family`. They are named here so that no other reads the table."""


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
