"""MySQL and MariaDB accounts."""

from __future__ import annotations

from typing import Any

from natron.builtin.mysql.client import account
from natron.builtin.mysql.functions.users import Credentials, find_user
from natron.builtin.mysql.login import connect, way_back
from natron.sdk import Irreversible, Plan, ReadContext, state
from natron.sdk.onestep import one_step


@state("mysql_user.present", manages="database role")
def present(
    ctx: ReadContext,
    name: str,
    host: str = "localhost",
    password: str = "",
    password_hash: str = "",
    allow_passwordless: bool = False,
    unix_socket: bool = False,
    password_column: str | None = None,  # Both of the columns in use are read.
    auth_plugin: str | None = None,
    **login: Any,
) -> Plan:
    """Keep an account with a `password` or `password_hash`.

    With `allow_passwordless` it may have neither, and `unix_socket` then admits the system account of the same name.

    Example:
        shop:
          mysql_user.present:
            - host: '10.0.%'
            - password: {{ pillar['shop_password'] | json }}
    """
    wanted = Credentials(password, password_hash, unix_socket, auth_plugin).checked(ctx, allow_passwordless)
    server, who = connect(ctx, login), f"{name}@{host}"
    if (row := find_user(server, name, host)) is None:
        sql = wanted.statement(server, name, host, None)
        return one_step(
            lambda ctx: server.execute(sql, f"create the user {who}"),
            f"User {who} is set to be added",
            f"The user {who} has been added",
            {name: "Present"},
            way_back(login, f"Remove the user {who}", "mysql.user_remove", name, host),
        )
    if wanted.hold(server, row):
        how = "the desired password" if password or password_hash else "passwordless login"
        return Plan(settled=f"User {who} is already present with {how}")
    sql = wanted.statement(server, name, host, row)
    return one_step(
        lambda ctx: server.execute(sql, f"alter the user {who}"),
        f"Password for user {who} is set to be changed",
        f"Password for user {who} has been changed",
        {name: "Updated"},
        Irreversible("the account's earlier password is not kept"),
    )


@state("mysql_user.absent", manages="database role")
def absent(ctx: ReadContext, name: str, host: str = "localhost", **login: Any) -> Plan:
    """Keep an account from existing."""
    server, who = connect(ctx, login), f"{name}@{host}"
    if find_user(server, name, host) is None:
        return Plan(settled=f"User {who} is not present, so it cannot be removed")
    return one_step(
        lambda ctx: server.execute(f"DROP USER {account(name, host)}", f"remove the user {who}"),
        f"User {who} is set to be removed",
        f"User {who} has been removed",
        {name: "Absent"},
        Irreversible("the account's password and grants are not kept"),
    )
