"""Privileges: reading what users write and what `SHOW GRANTS` prints into one form, and comparing them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from natron.builtin.mysql.accounts import find_user
from natron.builtin.mysql.client import MySQL, account, identifier, literal
from natron.errors import ArgumentError, Missing
from natron.sdk import Names
from natron.sdk.arguments import as_list
from natron.sdk.groups import argument_group

ALL, GRANT_OPTION, USAGE = "ALL PRIVILEGES", "GRANT OPTION", "USAGE"
_TLS_COLUMNS = {"SUBJECT": "x509_subject", "ISSUER": "x509_issuer", "CIPHER": "ssl_cipher"}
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


def _tls_demands(ssl_option: Any) -> dict[str, Any]:
    listed = as_list(ssl_option or None)
    if all(isinstance(each, Mapping) for each in listed):
        demands = {str(key).upper(): value for each in listed for key, value in each.items() if value}
        if demands.keys() <= {"SSL", "X509", *_TLS_COLUMNS}:
            return demands
    raise ArgumentError("'ssl_option' must be a list of SSL, X509, SUBJECT, ISSUER or CIPHER, each with a value")


@argument_group
class GrantArguments(NamedTuple):
    """Privileges on `DATABASE.TABLE`, and the account that they are for."""

    grant: Names
    database: str
    user: str
    host: str = "localhost"
    grant_option: bool = False
    escape: bool = True


class Grant:
    """Some privileges of one account on one target, beside what the account holds there now."""

    def __init__(self, server: MySQL, asked: GrantArguments) -> None:
        grant, database, user, host, grant_option, escape = asked
        self.server = server
        self.wanted = parse_privileges(",".join(grant)) | ({Privilege(GRANT_OPTION)} if grant_option else set())
        # Salt needs a percent sign doubled.
        self.target = parse_target(database if escape else database.replace("%%", "%"), escape)
        self.holder = f"{user}@{host}"
        self._account = account(user, host)
        self._row = find_user(server, user, host)
        self._held = held_on(self.target, server.column(f"SHOW GRANTS FOR {self._account}") if self._row else ())
        # MySQL 8 spells out a global ALL.
        lacks_all = self.target == Target("*", "*") and Privilege(ALL) in self.wanted - self._held
        if lacks_all and self._held and self._held >= self._every_privilege():
            self._held = {Privilege(ALL)} | self._held & {Privilege(GRANT_OPTION)}

    def _every_privilege(self) -> set[Privilege]:
        names = parse_privileges(",".join(self.server.column("SHOW PRIVILEGES")))
        return {each for each in names if each.name not in (USAGE, GRANT_OPTION, "PROXY")}

    def _statements(self, verb: str, privileges: Collection[Privilege]) -> str:
        # ALL cannot share a statement with any other privilege.
        groups = ([each for each in privileges if (each.name == ALL) == alone] for alone in (True, False))
        holder = f"{'TO' if verb == 'GRANT' else 'FROM'} {self._account}"
        return "".join(
            f"{verb} {', '.join(sorted(map(str, each)))} ON {self.target} {holder};" for each in groups if each
        )

    def _differences(self, exactly: bool) -> tuple[set[Privilege], set[Privilege]]:
        """The privileges that the account lacks, and with `exactly` those that it has besides."""
        extra = {each for each in self._held if exactly and not covered(each, self.wanted)}
        return {each for each in self.wanted if extra or not covered(each, self._held)}, extra

    def granting(self, exactly: bool = False, ssl_option: Any = None) -> str:
        """What gives the account the privileges that it lacks, and with `exactly` takes the rest. Empty if nothing."""
        if self._row is None:
            raise Missing(f"The user {self.holder} does not exist")
        lacking, extra = self._differences(exactly)
        grant = self._statements("GRANT", lacking)
        # Granted first too, so that a privilege which the server refuses fails before any is taken away.
        return grant + (self._statements("REVOKE", extra) + grant) * bool(extra) + self._requiring(ssl_option)

    def ungranting(self, exactly: bool = False, ssl_option: Any = None) -> str:
        """What takes `granting` back. A REVOKE also takes the narrower privileges that were there before."""
        lacking, extra = self._differences(exactly)
        gained = {each for each in lacking if not covered(each, self._held)}
        lost = extra | {each for each in self._held if extra or covered(each, gained)}
        sql, row = self._statements("REVOKE", gained) + self._statements("GRANT", lost), self._row or {}
        if self._requiring(ssl_option):
            named = [f"{key} {literal(row[column])}" for key, column in _TLS_COLUMNS.items() if row[column]]
            former = " AND ".join(named) or {"ANY": "SSL", "X509": "X509"}.get(row["ssl_type"] or "", "NONE")
            sql += f"ALTER USER {self._account} REQUIRE {former};"
        return sql

    def _requiring(self, ssl_option: Any) -> str:
        demands, row = _tls_demands(ssl_option), self._row or {}
        if specific := {key: str(value) for key, value in demands.items() if key in _TLS_COLUMNS}:
            holds = all((row[column] or "") == specific.get(key, "") for key, column in _TLS_COLUMNS.items())
            clause = " AND ".join(f"{key} {literal(value)}" for key, value in specific.items())
        else:
            clause, stored = ("X509", "X509") if "X509" in demands else ("SSL", "ANY")
            holds = not demands or row["ssl_type"] == stored
        return "" if holds else f"ALTER USER {self._account} REQUIRE {clause};"

    def revoking(self, verb: str = "REVOKE") -> str:
        """What takes away those of the privileges that the account has, or with GRANT gives them back."""
        held = {each for each in self._held if covered(each, self.wanted)}
        held |= {each for each in self.wanted if each.name != USAGE and covered(each, self._held)}
        return self._statements(verb, held)
