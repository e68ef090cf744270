"""A MySQL or MariaDB server, through its client. Statements go on standard input, and the login in a private file."""

from __future__ import annotations

import hashlib
import html
import re
import shutil
import tempfile
from typing import NamedTuple

from natron.errors import ArgumentError, CommandError, Missing
from natron.host.shell import Shell

Row = dict[str, str | None]
Cells = list[tuple[str, str | None]]

_FIELD = re.compile(r'<field name="([^"]*)"(?: xsi:nil="true" />|>([^<]*)</field>)')
_NOT_THERE = re.compile(r"ERROR (2002|2003|1049)\b")
_UNTRUSTED = (
    "Name the server's authority in connection_ssl_ca. "
    "For a certificate that the server made itself, set connection_ssl_verify to False"
)
_BACKSLASH_ESCAPES = "SET sql_mode = TRIM(',' FROM REPLACE(CONCAT(@@sql_mode, ','), 'NO_BACKSLASH_ESCAPES,', ''));\n"


def identifier(name: object) -> str:
    if "\0" in (text := str(name)) or not text:
        raise ArgumentError(f"{text!r} is not a valid MySQL name")
    return "`" + text.replace("`", "``") + "`"


def literal(value: object) -> str:
    return "'" + str(value).replace("\\", "\\\\").replace("'", "''").replace("\0", "\\0") + "'"


def account(user: str, host: str) -> str:
    return f"{literal(user)}@{literal(host.lower())}"


def native_hash(password: str) -> str:
    """The form that `mysql_native_password` stores. Making it here keeps the password out of the server's logs."""
    return "*" + hashlib.sha1(hashlib.sha1(password.encode()).digest()).hexdigest().upper() if password else ""


def _option_line(key: str, value: str) -> str:
    for plain, escaped in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("\r", "\\r")):
        value = value.replace(plain, escaped)
    return f'{key}="{value}"\n'


class MySQL(NamedTuple):
    """One login. `options` are lines of the client's option file, which follow those of `default_file`."""

    shell: Shell
    client: str
    options: dict[str, str]
    default_file: str | None = None

    def script(self, sql: str | bytes, doing: str, database: str | None = None) -> list[list[Cells]]:
        """Run statements until one fails, and give the rows of each that has a result."""
        options = self.options | ({"database": database} if database else {})
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".cnf") as login:
            login.write(f"!include {self.default_file}\n" if self.default_file else "")
            login.writelines(["[mysql]\n", *(_option_line(key, value) for key, value in options.items())])
            login.flush()
            if self.shell.user:
                shutil.chown(login.name, self.shell.user)
            # Binary mode turns off the client's own commands, such as `system`.
            argv = [self.client, f"--defaults-file={login.name}", "--batch", "--binary-mode", "--xml", "--skip-force"]
            done = self.shell.run(argv, stdin=sql)
        if not done.ok:
            # Only the error: the client may echo the statement, which could hold a password's hash.
            errors = re.findall(r"^ERROR .*", done.stderr, re.MULTILINE)
            reason = errors[-1] if errors else done.stderr.strip()
            hint = _UNTRUSTED if reason.startswith("ERROR 2026") and "certificate" in reason else None
            raise (Missing if _NOT_THERE.match(reason) else CommandError)(f"Cannot {doing}: {reason}", hint=hint)
        return [list(map(_cells, result.split("<row>")[1:])) for result in done.stdout.split("<resultset ")[1:]]

    def execute(self, sql: str, doing: str) -> list[list[Cells]]:
        """As `script`, for statements written with `literal`."""
        return self.script(_BACKSLASH_ESCAPES + sql, doing)

    def rows(self, select: str) -> list[Row]:
        return [dict(cells) for cells in self.execute(select, "query MySQL")[0]]

    def column(self, select: str) -> list[str]:
        return [next(iter(row.values())) or "" for row in self.rows(select)]

    def is_mariadb(self) -> bool:
        return "mariadb" in self.column("SELECT VERSION()")[0].lower()

    def is_mysql_from(self, *release: int) -> bool:
        version = self.column("SELECT VERSION()")[0]
        return "mariadb" not in version.lower() and tuple(map(int, re.findall(r"\d+", version)[:3])) >= release


def _cells(row: str) -> Cells:
    return [(html.unescape(field[1]), field[2] and html.unescape(field[2])) for field in _FIELD.finditer(row)]
