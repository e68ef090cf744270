"""Accounts and their privileges."""

from __future__ import annotations

import re
from typing import Any

from natron.builtin.mysql.accounts import Credentials, find_user
from natron.builtin.mysql.client import MySQL, Row, account
from natron.builtin.mysql.grants import Grant, GrantArguments
from natron.builtin.mysql.login import connect
from natron.sdk import CommandError, Context, ReadContext, function
from natron.sdk.groups import DEFAULTS


def _accepts(server: MySQL, user: str, password: str) -> bool:
    options = {key: value for key, value in server.options.items() if key != "database"}
    try:
        server._replace(options=options | {"user": user, "password": password}).script("DO 1", "log in")
    except CommandError as error:
        if re.search(r"ERROR (1045|1698)\b", error.message):
            return False
        raise
    return True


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
    wanted = Credentials(password, password_hash, True, unix_socket).checked(ctx)
    return not (password or password_hash or passwordless) or wanted.hold(server, row)


@function("mysql.user_create")
def user_create(
    ctx: Context, user: str, host: str = "localhost", credentials: Credentials = DEFAULTS, **login: Any
) -> bool:
    """Create an account. Give False if it exists."""
    wanted = credentials.checked(ctx)
    if is_new := find_user(server := connect(ctx, login), user, host) is None:
        server.execute(wanted.statement(server, user, host, None), f"create the user {user}@{host}")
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
    wanted = Credentials(password, password_hash, allow_passwordless, unix_socket).checked(ctx)
    if (row := find_user(server := connect(ctx, login), user, host)) is None:
        raise CommandError(f"The user {user}@{host} does not exist")
    server.execute(wanted.statement(server, user, host, row), f"alter the user {user}@{host}")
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


@function("mysql.user_grants", read_only=True)
def user_grants(ctx: ReadContext, user: str, host: str = "localhost", **login: Any) -> list[str] | bool:
    """List an account's grants without its password hash, or give False if there is no such account."""
    if (row := find_user(server := connect(ctx, login), user, host)) is None:
        return False
    lines = server.column(f"SHOW GRANTS FOR {account(user, host)}")
    return [
        line.partition(" IDENTIFIED ")[0] + " WITH GRANT OPTION" * (" IDENTIFIED " in line and row["Grant_priv"] == "Y")
        for line in lines
    ]


@function("mysql.grant_exists", read_only=True)
def grant_exists(ctx: ReadContext, asked: GrantArguments, **login: Any) -> bool:
    """Tell whether an account has all of some privileges on `DATABASE.TABLE`."""
    server = connect(ctx, login)
    exists = find_user(server, asked.user, asked.host) is not None
    return exists and not Grant(server, asked).granting()


@function("mysql.grant_add")
def grant_add(ctx: Context, asked: GrantArguments, ssl_option: Any = None, **login: Any) -> bool:
    """Give an account privileges on `DATABASE.TABLE`.

    Example: natron exec db1 mysql.grant_add select,insert 'shop.*' clerk
    """
    wanted = Grant(connect(ctx, login), asked)
    wanted.server.execute(wanted.granting(ssl_option=ssl_option), f"grant privileges to {wanted.holder}")
    return True


@function("mysql.grant_revoke")
def grant_revoke(ctx: Context, asked: GrantArguments, **login: Any) -> bool:
    """Take privileges on `DATABASE.TABLE` from an account."""
    unwanted = Grant(connect(ctx, login), asked)
    unwanted.server.execute(unwanted.revoking(), f"revoke privileges from {unwanted.holder}")
    return True
