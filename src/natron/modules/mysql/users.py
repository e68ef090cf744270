"""Accounts, and how they prove who they are."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from natron.modules.mysql._login import connect
from natron.sdk import ArgumentError, CommandError, Context, ReadContext, function
from natron.system.databases.mysql import MySQL, Row, account, identifier, literal, native_hash

NATIVE = "mysql_native_password"
_SOCKET_PLUGINS = ("unix_socket", "auth_socket")


def find_user(server: MySQL, user: str, host: str) -> Row | None:
    rows = server.rows(f"SELECT * FROM mysql.user WHERE User = {literal(user)} AND Host = {literal(host.lower())}")
    return rows[0] if rows else None


def _accepts(server: MySQL, user: str, password: str) -> bool:
    options = {key: value for key, value in server.options.items() if key != "database"}
    try:
        server._replace(options=options | {"user": user, "password": password}).script("DO 1", "log in")
    except CommandError as error:
        if re.search(r"ERROR (1045|1698)\b", error.message):
            return False
        raise
    return True


class Credentials(NamedTuple):
    """A password, a hash, the operating system's word (`unix_socket`), or with none of them nothing at all."""

    password: str = ""
    password_hash: str = ""
    unix_socket: bool = False
    plugin: str | None = None

    def checked(self, ctx: ReadContext, allow_passwordless: bool) -> Credentials:
        ctx.secrets.add(self.password, self.password_hash, native_hash(self.password))
        if self.password or self.password_hash:
            return self._replace(unix_socket=False)
        if not allow_passwordless:
            raise ArgumentError("Either password or password_hash must be specified, unless allow_passwordless is True")
        return self

    def clause(self, server: MySQL) -> str:
        if self.unix_socket:
            return f"IDENTIFIED WITH {'unix_socket' if server.is_mariadb() else 'auth_socket'}"
        active = server.column("SELECT plugin_name FROM information_schema.plugins WHERE plugin_status = 'ACTIVE'")
        plugin = self.plugin or (NATIVE if NATIVE in active else "caching_sha2_password")
        if plugin == NATIVE or not self.password:
            secret = f"AS {literal(native_hash(self.password) or self.password_hash)}"
        else:
            secret = f"AS PASSWORD({literal(self.password)})" if server.is_mariadb() else f"BY {literal(self.password)}"
        return f"IDENTIFIED WITH {identifier(plugin)} {secret}"

    def hold(self, server: MySQL, row: Row) -> bool:
        user, plugin = row["User"] or "", row["plugin"] or NATIVE
        stored = row.get("authentication_string") or row.get("Password") or ""
        if self.unix_socket:
            # MariaDB's table shows only the first of an account's methods.
            shown = server.column(f"SHOW CREATE USER {account(user, row['Host'] or '')}")[0]
            return plugin in _SOCKET_PLUGINS or " OR unix_socket" in shown
        if plugin in _SOCKET_PLUGINS or self.plugin not in (None, plugin):
            return False
        if plugin == NATIVE:
            return stored.upper() == (native_hash(self.password) or self.password_hash.upper())
        return _accepts(server, user, self.password) if self.password else stored == self.password_hash

    def write(self, server: MySQL, verb: str, user: str, host: str) -> None:
        server.execute(
            f"{verb} USER {account(user, host)} {self.clause(server)}", f"{verb.lower()} the user {user}@{host}"
        )


@function("mysql.user_list", read_only=True)
def user_list(ctx: ReadContext, **login: Any) -> list[Row]:
    """List the accounts."""
    return connect(ctx, login).rows("SELECT User, Host FROM mysql.user")


@function("mysql.user_info", read_only=True)
def user_info(ctx: ReadContext, user: str, host: str = "localhost", **login: Any) -> Row | bool:
    """Give an account's row in `mysql.user`, or False."""
    return find_user(connect(ctx, login), user, host) or False


@function("mysql.user_exists", read_only=True)
def user_exists(
    ctx: ReadContext,
    user: str,
    host: str = "localhost",
    password: str = "",
    password_hash: str = "",
    passwordless: bool = False,
    unix_socket: bool = False,
    password_column: str | None = None,  # Both of the columns in use are read.
    **login: Any,
) -> bool:
    """Tell whether an account exists, and has the credentials if any are given."""
    if (row := find_user(server := connect(ctx, login), user, host)) is None:
        return False
    wanted = Credentials(password, password_hash, unix_socket).checked(ctx, True)
    return not (password or password_hash or passwordless) or wanted.hold(server, row)


@function("mysql.user_create")
def user_create(
    ctx: Context,
    user: str,
    host: str = "localhost",
    password: str = "",
    password_hash: str = "",
    allow_passwordless: bool = False,
    unix_socket: bool = False,
    password_column: str | None = None,  # Both of the columns in use are read.
    auth_plugin: str | None = None,
    **login: Any,
) -> bool:
    """Create an account. Give False if it exists."""
    wanted = Credentials(password, password_hash, unix_socket, auth_plugin).checked(ctx, allow_passwordless)
    if is_new := find_user(server := connect(ctx, login), user, host) is None:
        wanted.write(server, "CREATE", user, host)
    return is_new


@function("mysql.user_chpass")
def user_chpass(
    ctx: Context,
    user: str,
    host: str = "localhost",
    password: str = "",
    password_hash: str = "",
    allow_passwordless: bool = False,
    unix_socket: bool = False,
    password_column: str | None = None,  # Both of the columns in use are read.
    **login: Any,
) -> bool:
    """Change an account's credentials."""
    wanted = Credentials(password, password_hash, unix_socket).checked(ctx, allow_passwordless)
    wanted.write(connect(ctx, login), "ALTER", user, host)
    return True


@function("mysql.user_remove")
def user_remove(ctx: Context, user: str, host: str = "localhost", **login: Any) -> bool:
    """Drop an account."""
    connect(ctx, login).execute(f"DROP USER {account(user, host)}", f"remove the user {user}@{host}")
    return True


@function("mysql.verify_login", read_only=True)
def verify_login(ctx: ReadContext, user: str, password: str = "", **login: Any) -> bool:
    """Tell whether the server lets a user in from here."""
    ctx.secrets.add(password)
    return _accepts(connect(ctx, login), user, password)
