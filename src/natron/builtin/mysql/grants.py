"""MySQL's privileges: reading what users write and what `SHOW GRANTS` prints into one form."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from natron.builtin.mysql.client import identifier
from natron.errors import ArgumentError

ALL, GRANT_OPTION, USAGE = "ALL PRIVILEGES", "GRANT OPTION", "USAGE"
_QUOTED = r"`(?:[^`]|``)+`"
_PRIVILEGE = re.compile(rf"\s*([A-Za-z_][\w ]*)(?:\(((?:{_QUOTED}|[\w$, ])+)\))?\s*(?:,|\Z)")
_TARGET = re.compile(rf"(?i:(FUNCTION|PROCEDURE) +)?({_QUOTED}|[^`]+)\.({_QUOTED}|[^`.]+)")
_GRANT = re.compile(
    rf"GRANT ((?:{_QUOTED}|[^`])+?) ON ((?:[A-Z]+ )?(?:\*|{_QUOTED})\.(?:\*|{_QUOTED})) TO (.*)", re.DOTALL
)
# MariaDB prints these under other names than it, or MySQL, accepts.
_SYNONYMS = {
    "BINLOG MONITOR": "REPLICATION CLIENT",
    "REPLICATION REPLICA": "REPLICATION SLAVE",
    "REPLICA MONITOR": "SLAVE MONITOR",
    "REPLICATION REPLICA ADMIN": "REPLICATION SLAVE ADMIN",
    "READ ONLY ADMIN": "READ_ONLY ADMIN",
    "ALL": ALL,
}


class Privilege(NamedTuple):
    name: str
    column: str = ""

    def __str__(self) -> str:
        return f"{self.name} ({identifier(self.column)})" if self.column else self.name


class Target(NamedTuple):
    """What privileges are on. `*` is every database or table."""

    database: str
    table: str
    routine: str = ""

    def __str__(self) -> str:
        names = ".".join(name if name == "*" else identifier(name) for name in (self.database, self.table))
        return f"{self.routine} {names}".lstrip()


def _unquoted(name: str) -> str:
    return name[1:-1].replace("``", "`") if name.startswith("`") else name


def parse_privileges(text: str) -> set[Privilege]:
    found: set[Privilege] = set()
    at = 0
    while at < len(text) or not found:
        if not (match := _PRIVILEGE.match(text, at)) or re.search(r"\b(ON|TO|FROM)\b", match[1].upper()):
            raise ArgumentError(f"{text!r} is not a list of privileges, such as select,insert")
        name, at = " ".join(match[1].upper().split()), match.end()
        for column in re.findall(rf"{_QUOTED}|[\w$]+", match[2] or "") or [""]:
            found.add(Privilege(_SYNONYMS.get(name, name), _unquoted(column).lower()))
    return found


def parse_target(text: str, escape: bool = False) -> Target:
    """With `escape`, an underscore in the name of a whole database is itself, and not a wildcard."""
    if not (match := _TARGET.fullmatch(text.strip())):
        raise ArgumentError(f"{text!r} is not DATABASE.TABLE", hint=f"For a whole database, write {text}.*")
    database, table = _unquoted(match[2]), _unquoted(match[3])
    if escape and table == "*":
        database = re.sub(r"(?<!\\)_", r"\\_", database)
    return Target(database, table.lower() if match[1] else table, (match[1] or "").upper())


def held_on(target: Target, grants: Iterable[str]) -> set[Privilege]:
    """The privileges that lines of `SHOW GRANTS` give on exactly this target."""
    held: set[Privilege] = set()
    for match in filter(None, map(_GRANT.fullmatch, grants)):
        if parse_target(match[2]) == target:
            held |= parse_privileges(match[1])
            if re.search(r" WITH GRANT OPTION( \w+ [\d.]+)*\Z", match[3]):
                held.add(Privilege(GRANT_OPTION))
    return held - {Privilege(USAGE)}


def covered(privilege: Privilege, held: set[Privilege]) -> bool:
    if privilege.name == USAGE or privilege in held or Privilege(privilege.name) in held:
        return True
    return Privilege(ALL) in held and privilege.name != GRANT_OPTION
