"""A PostgreSQL server, through `psql`. Statements travel on standard input and the password in the environment."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from natron.errors import ArgumentError, CommandError, Missing
from natron.host.shell import Shell

LONGEST_NAME = 63
_CONNECTION_FAILED = 2
_REFUSED_LOGIN = re.compile("authentication failed|no password supplied|pg_hba")


def _without_nul(value: object) -> str:
    if "\0" in (text := str(value)):
        raise ArgumentError("PostgreSQL cannot store a NUL character")
    return text


def identifier(name: object) -> str:
    text = _without_nul(name)
    # The server would silently shorten it, and the state would then never find what it made.
    if not 0 < len(text.encode()) <= LONGEST_NAME:
        raise ArgumentError(f"A PostgreSQL name takes 1 to {LONGEST_NAME} bytes, which {text!r} does not")
    return '"' + text.replace('"', '""') + '"'


def literal(value: object) -> str:
    """Quoted text that reads the same whatever `standard_conforming_strings` is."""
    return "E'" + _without_nul(value).replace("\\", "\\\\").replace("'", "''") + "'"


def clause(keyword: str, name: object) -> str:
    """A keyword with a quoted name, or nothing if there is no name."""
    return f" {keyword} {identifier(name)}" if name else ""


class Script(NamedTuple):
    """Statements, and those that take them back. `undo` is None if nothing can."""

    sql: str = ""
    undo: str | None = ""

    def then(self, later: Script) -> Script:
        return Script(self.sql + later.sql, None if self.undo is None or later.undo is None else later.undo + self.undo)

    @classmethod
    def of(cls, parts: Iterable[Script]) -> Script:
        return functools.reduce(cls.then, parts, cls())


class Postgres(NamedTuple):
    """One login to one database."""

    shell: Shell
    psql: str
    environment: dict[str, str]
    runas: str | None

    def execute(self, sql: str, doing: str, *options: str) -> str:
        """Run statements until one fails, and give what they printed."""
        argv = [self.psql, "--no-psqlrc", "--no-password", "--quiet", "--set=ON_ERROR_STOP=1", *options]
        environment = {"PGCLIENTENCODING": "UTF8", "PGCONNECT_TIMEOUT": "30", **self.environment}
        done = self.shell.run(argv, stdin=sql, env=environment, user=self.runas)
        if done.ok:
            return done.stdout
        # An echo of the statement could hold a password's hash.
        reason = re.sub(r"^LINE \d+:.*\n.*\n?|^psql:\S* ", "", done.stderr, flags=re.MULTILINE).strip()
        absent = done.retcode == _CONNECTION_FAILED and not _REFUSED_LOGIN.search(reason)
        raise (Missing if absent else CommandError)(f"Cannot {doing}: {reason}")

    def change(self, sql: str, doing: str) -> bool:
        """For functions, which answer True or fail."""
        self.execute(sql, doing)
        return True

    def transact(self, sql: str, doing: str) -> bool:
        """As `change`, for statements that all take effect or none do."""
        return self.change(f"BEGIN;{sql}COMMIT;", doing)

    def rows(self, select: str) -> list[dict[str, Any]]:
        sql = f"SELECT coalesce(json_agg(found), '[]') FROM ({select}) found"
        return json.loads(self.execute(sql, "query PostgreSQL", "--tuples-only", "--no-align"))

    def named(self, select: str, key: str = "name") -> dict[str, dict[str, Any]]:
        """Rows by the value of one column, which they lose."""
        return {row.pop(key): row for row in self.rows(select)}

    def value(self, expression: str) -> Any:
        return self.rows(f"SELECT {expression} AS value")[0]["value"]
