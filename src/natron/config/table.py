"""The table of config keys: `keys/SUBJECT.tsv`, one row of six tab-separated columns per key.

key      Its name. A key whose default differs by role has a row for each.
roles    master, minion, both or proxy. A proxy has the minion's keys, and its own rows win.
status   supported, harmless (accepted, with no effect) or refused (an error unless left at its default).
type     Alternatives joined by `|`, from `natron.config.values.TYPES`, or `=a,b,c` for one of those words.
default  JSON, or `-` to leave the key out of `opts` unless the user sets it.
note     Why it is harmless or refused; for Natron's own keys, what it does.
"""

from __future__ import annotations

import json
import os
from functools import cache
from typing import Any, Literal, NamedTuple

Role = Literal["master", "minion", "proxy"]
FOLDER = os.path.join(os.path.dirname(__file__), "keys")
_READS = {"master": ("both", "master"), "minion": ("both", "minion"), "proxy": ("both", "minion", "proxy")}


class Key(NamedTuple):
    name: str
    roles: str
    status: str
    type: str
    default: str
    note: str = ""

    def applies_to(self, role: Role) -> bool:
        return self.roles in _READS[role]

    def default_value(self) -> Any:
        return None if self.default == "-" else json.loads(self.default)


@cache
def subjects() -> dict[str, list[list[str]]]:
    """The rows of each file. They stay plain lists, since a command needs only a few of them as a `Key`."""
    found = {}
    for name in sorted(os.listdir(FOLDER)):
        if name.endswith(".tsv"):
            with open(os.path.join(FOLDER, name), encoding="utf-8") as file:
                found[name[:-4]] = [line.split("\t") for line in file.read().splitlines() if line and line[0] != "#"]
    return found


@cache
def _rows(role: Role) -> dict[str, list[str]]:
    reads = _READS[role]
    rows = {row[0]: row for each in subjects().values() for row in each if row[1] in reads and row[1] != "proxy"}
    if role == "proxy":
        rows |= {row[0]: row for each in subjects().values() for row in each if row[1] == "proxy"}
    return rows


def find(name: str, role: Role) -> Key | None:
    """The role's row for a key or, failing that, another role's: a masterless minion also reads master keys."""
    row = _rows(role).get(name) or _rows("master").get(name) or _rows("proxy").get(name)
    return Key(*row) if row else None


def names() -> set[str]:
    return {row[0] for rows in subjects().values() for row in rows}


def defaults(role: Role) -> dict[str, Any]:
    """A fresh mapping of the role's defaults."""
    return json.loads("{" + ",".join([f'"{row[0]}":{row[4]}' for row in _rows(role).values() if row[4] != "-"]) + "}")
