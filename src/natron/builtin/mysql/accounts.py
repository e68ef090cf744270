"""Accounts, and how they prove who they are."""

from __future__ import annotations

import re
from typing import NamedTuple

from natron.builtin.mysql.client import MySQL, Row, account, identifier, literal, native_hash
from natron.builtin.mysql.hashes import CHECKS
from natron.sdk import ArgumentError, CommandError, ReadContext
from natron.sdk.groups import argument_group

NATIVE = "mysql_native_password"
_HASH_FORMS = {b"*": NATIVE, b"$A$": "caching_sha2_password", b"$5$": "sha256_password"}
_SOCKET_PLUGINS = ("unix_socket", "auth_socket")


def find_user(server: MySQL, user: str, host: str) -> Row | None:
    rows = server.rows(f"SELECT * FROM mysql.user WHERE User = {literal(user)} AND Host = {literal(host.lower())}")
    return rows[0] if rows else None


def _stored_hash(server: MySQL, row: Row) -> bytes:
    """Its salt may hold any byte, so it is read as hexadecimal."""
    where = f"User = {literal(row['User'] or '')} AND Host = {literal(row['Host'] or '')}"
    stored = server.column(f"SELECT HEX(authentication_string) FROM mysql.user WHERE {where}")[0]
    return bytes.fromhex(stored) or (row.get("Password") or "").encode()


@argument_group
class Credentials(NamedTuple):
    """A password, a hash, the operating system's word (`unix_socket`), or with none of them nothing at all."""

    password: str = ""
    password_hash: str = ""
    allow_passwordless: bool = False
    unix_socket: bool = False
    password_column: str | None = None  # Both of the columns in use are read.
    auth_plugin: str | None = None

    def checked(self, ctx: ReadContext) -> Credentials:
        ctx.secrets.add(self.password, self.password_hash, native_hash(self.password))
        if self.password or self.password_hash:
            return self._replace(unix_socket=False)
        if not self.allow_passwordless:
            raise ArgumentError("Either password or password_hash must be specified, unless allow_passwordless is True")
        return self

    def clause(self, server: MySQL, row: Row | None = None) -> str:
        """`row` is the account as it is, whose plugin stays if it can."""
        if self.unix_socket:
            return f"IDENTIFIED WITH {'unix_socket' if server.is_mariadb() else 'auth_socket'}"
        plugin = self._plugin(server, row["plugin"] if row else None)
        if plugin == NATIVE or not self.password:
            stored = native_hash(self.password).encode() or self._hash()
            secret = f"AS {literal(stored.decode(errors='replace'))}"
        else:
            secret = f"AS PASSWORD({literal(self.password)})" if server.is_mariadb() else f"BY {literal(self.password)}"
        return f"IDENTIFIED WITH {identifier(plugin)} {secret}"

    def _hash(self) -> bytes:
        """MySQL prints a hash that holds odd bytes as `0x...`."""
        is_hex = re.fullmatch(r"0x(?:[0-9a-fA-F]{2})+", self.password_hash)
        return bytes.fromhex(self.password_hash[2:]) if is_hex else self.password_hash.encode()

    def _plugin(self, server: MySQL, own: str | None) -> str:
        active = server.column("SELECT plugin_name FROM information_schema.plugins WHERE plugin_status = 'ACTIVE'")
        given = b"" if self.password else self._hash()
        implied = next((plugin for start, plugin in _HASH_FORMS.items() if given.startswith(start)), None)
        if implied == NATIVE and NATIVE not in active:
            hint = "Give the 'password' instead, or start the server with mysql_native_password=ON"
            raise CommandError(f"This password_hash is for {NATIVE}, which the server has turned off", hint=hint)
        kept = own if own in CHECKS and own in active else None
        return self.auth_plugin or implied or kept or (NATIVE if NATIVE in active else "caching_sha2_password")

    def hold(self, server: MySQL, row: Row) -> bool:
        """Judged by the stored hash. A trial login could reach another account, and would count towards a lock."""
        plugin = row["plugin"] or NATIVE
        if self.unix_socket:
            # MariaDB's table shows only the first of an account's methods.
            shown = server.column(f"SHOW CREATE USER {account(row['User'] or '', row['Host'] or '')}")[0]
            return plugin in _SOCKET_PLUGINS or " OR unix_socket" in shown
        if plugin in _SOCKET_PLUGINS or self.auth_plugin not in (None, plugin):
            return False
        stored = _stored_hash(server, row)
        if self.password:
            return plugin in CHECKS and CHECKS[plugin](self.password.encode(), stored)
        return stored.upper() == self._hash().upper() if plugin == NATIVE else stored == self._hash()

    def statement(self, server: MySQL, user: str, host: str, row: Row | None) -> str:
        return f"{'ALTER' if row else 'CREATE'} USER {account(user, host)} {self.clause(server, row)}"
