"""MySQL and MariaDB. Every `mysql_*` state takes the login that the `mysql` functions take."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple

from natron.builtin.mysql.accounts import Credentials, find_user
from natron.builtin.mysql.client import account
from natron.builtin.mysql.functions.databases import Database
from natron.builtin.mysql.functions.server import read_sql, run_sql
from natron.builtin.mysql.grants import Grant, GrantArguments
from natron.builtin.mysql.login import Login, connect, way_back
from natron.host.lines import encode
from natron.sdk import (
    Action,
    ArgumentError,
    Context,
    Footprint,
    Irreversible,
    Missing,
    Plan,
    ReadContext,
    Report,
    Thing,
    state,
)
from natron.sdk.groups import DEFAULTS, argument_group
from natron.sdk.onestep import one_step, removal


def _spelling(name: str | None) -> str:
    return (name or "").lower().replace("utf8mb3", "utf8")


@state("mysql_database.present", manages="database")
def database_present(
    ctx: ReadContext, name: str, character_set: str | None = None, collate: str | None = None, **login: Login
) -> Plan:
    """Keep a database, with the default character set and collation of its new tables.

    Example:
        shop:
          mysql_database.present:
            - character_set: utf8mb4
    """
    database = Database(connect(ctx, login), name)
    if (have := database.describe()) is None:
        return one_step(
            lambda ctx: database.define("CREATE", character_set, collate),
            f"Database {name} is not present and needs to be created",
            f"The database {name} has been created",
            {name: "Present"},
            way_back(login, f"Remove the database {name}, if it is empty", "mysql.db_remove", name, if_empty=True),
        )
    wanted = {"character_set": character_set, "collate": collate}
    drift = {
        key: {"before": have[key], "now": value}
        for key, value in wanted.items()
        if value and _spelling(value) != _spelling(have[key])
    }
    if not drift:
        return Plan(settled=f"Database {name} is already present")
    return one_step(
        lambda ctx: database.define("ALTER", character_set, collate),
        f"Database {name} is going to be updated",
        f"Database {name} has been updated",
        drift,
        way_back(login, f"Put the character set of {name} back", "mysql.alter_db", name, **have),
    )


@state("mysql_database.absent", manages="database")
def database_absent(ctx: ReadContext, name: str, **login: Login) -> Plan:
    """Keep a database from existing."""
    database = Database(server := connect(ctx, login), name)
    sql = database.removal_sql()
    exists, reversal = database.describe() is not None, Irreversible("no copy of the database is kept")
    return removal("Database", name, exists, lambda ctx: server.execute(sql, f"remove the database {name}"), reversal)


@state("mysql_user.present", manages="database role")
def user_present(
    ctx: ReadContext, name: str, host: str = "localhost", credentials: Credentials = DEFAULTS, **login: Login
) -> Plan:
    """Keep an account with a `password` or `password_hash`.

    With `allow_passwordless` it may have neither, and `unix_socket` then admits the system account of the same name.

    Example:
        shop:
          mysql_user.present:
            - host: '10.0.%'
            - password: {{ pillar['shop_password'] | json }}
    """
    wanted = credentials.checked(ctx)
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
        how = "the desired password" if credentials.password or credentials.password_hash else "passwordless login"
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
def user_absent(ctx: ReadContext, name: str, host: str = "localhost", **login: Login) -> Plan:
    """Keep an account from existing."""
    server, who = connect(ctx, login), f"{name}@{host}"
    exists, sql = find_user(server, name, host) is not None, f"DROP USER {account(name, host)}"
    back = Irreversible("the account's password and grants are not kept")
    return removal("User", who, exists, lambda ctx: server.execute(sql, f"remove the user {who}"), back, key=name)


@state("mysql_grants.present", manages="database grant")
def grants_present(
    ctx: ReadContext,
    name: str,
    asked: GrantArguments,
    revoke_first: bool = False,
    ssl_option: Any = None,
    **login: Login,
) -> Plan:
    """Keep privileges on `DATABASE.TABLE` granted to an account. With `revoke_first` it has no others there.

    With `escape=False`, an underscore in the database's name is a wildcard. `ssl_option` lists what the account's
    connections need: `SSL`, `X509`, `SUBJECT`, `ISSUER` or `CIPHER`.

    Example:
        clerk on shop:
          mysql_grants.present:
            - grant: select,insert
            - database: shop.*
            - user: clerk
    """
    wanted = Grant(connect(ctx, login), asked)
    subject = f"Grant {','.join(asked.grant)} on {asked.database} to {wanted.holder}"
    if not (sql := wanted.granting(revoke_first, ssl_option)):
        return Plan(settled=f"{subject} is already present")
    undo = wanted.ungranting(revoke_first, ssl_option)
    return one_step(
        lambda ctx: wanted.server.execute(sql, f"grant privileges to {wanted.holder}"),
        f"MySQL grant {name} is set to be created" + f": {sql}" * ("REVOKE " in sql),
        f"{subject} has been added",
        {name: "Present"},
        way_back(login, f"Put the privileges of {wanted.holder} back", "mysql.query", "", undo),
    )


@state("mysql_grants.absent", manages="database grant")
def grants_absent(ctx: ReadContext, name: str, asked: GrantArguments, **login: Login) -> Plan:
    """Keep each of some privileges on `DATABASE.TABLE` from an account."""
    unwanted = Grant(connect(ctx, login), asked)
    subject = f"Grant {','.join(asked.grant)} on {asked.database} to {unwanted.holder}"
    if not (sql := unwanted.revoking()):
        return Plan(settled=f"{subject} is not present, so it cannot be revoked")
    return one_step(
        lambda ctx: unwanted.server.execute(sql, f"revoke privileges from {unwanted.holder}"),
        f"MySQL grant {name} is set to be revoked",
        f"{subject} has been revoked",
        {name: "Absent"},
        way_back(login, f"Put the privileges of {unwanted.holder} back", "mysql.query", "", unwanted.revoking("GRANT")),
    )


@argument_group
class _Output(NamedTuple):
    """Where a query's result goes. `output` is a file, the word `grain`, or None for nowhere."""

    output: str | None = None
    grain: str | None = None
    key: str | None = None
    overwrite: bool = True

    def exists(self, ctx: ReadContext) -> bool:
        if self.output != "grain":
            return bool(self.output and ctx.files.kind(self.output))
        return self.grain in ctx.grains and (not self.key or self.key in (ctx.grains[str(self.grain)] or ()))

    def record(self, ctx: Context, outcome: dict[str, Any]) -> None:
        has_rows = "results" in outcome
        rows = [dict(zip(outcome["columns"], row, strict=True)) for row in outcome.get("results", ())]
        if self.output == "grain":
            path = f"{self.grain}\0{self.key}" if self.key else self.grain
            ctx.call("grains.set", path, rows if has_rows else outcome, force=True, delimiter="\0")
        elif self.output:
            lines = (f"{name}:{value}\n" for row in (rows if has_rows else [outcome]) for name, value in row.items())
            ctx.files.write_atomically(self.output, encode("".join(lines)))


def _plan_query(ctx: ReadContext, database: Database, read: Callable[[], str], into: _Output, must_exist: bool) -> Plan:
    output, grain, _, overwrite = into
    if output == "grain" and not grain:
        raise ArgumentError("With 'output: grain', name the 'grain'")
    if must_exist and database.describe() is None:
        raise Missing(f"Database {database.name} is not present")
    if not overwrite and into.exists(ctx):
        holder = f"Grain {grain}" if output == "grain" else f"File {output}"
        return Plan(settled=f"No execution needed. {holder} already set")
    sql = read()

    def execute(ctx: Context) -> Report:
        outcome = run_sql(database.server, database.name, sql)
        into.record(ctx, outcome)
        return Report(str(outcome), {"query": f"Executed. Output into {grain or output}" if output else "Executed"})

    # A saved plan goes stale once the statements differ. A longer digest would help to guess a password in them.
    digest = hashlib.sha256(encode(sql)).hexdigest()[:6]
    would = Report("Query would execute", {"query": "Would execute", "digest": digest})
    footprint = Footprint(writes=[Thing("file", ctx.files.resolve(output))]) if output and output != "grain" else None
    return Plan(Action(execute, would=would, footprint=footprint, reversal=Irreversible("what SQL does is not known")))


@state("mysql_query.run", manages=[])
def run(
    ctx: ReadContext,
    name: str,
    database: str,
    query: str,
    into: _Output = DEFAULTS,
    check_db_exists: bool = True,
    client_flags: Any = None,  # The client is not a Python driver, and always takes several statements.
    **login: Login,
) -> Plan:
    """Run SQL. `output` is a file for its result, or `grain` to keep it in a `grain`, or under a `key` of one.

    With `overwrite=False` it runs only while that output does not exist.
    """
    return _plan_query(ctx, Database(connect(ctx, login), database), lambda: query, into, check_db_exists)


@state("mysql_query.run_file", manages=[])
def run_file(
    ctx: ReadContext,
    name: str,
    database: str,
    query_file: str,
    into: _Output = DEFAULTS,
    saltenv: str | None = None,
    check_db_exists: bool = True,
    client_flags: Any = None,  # The client is not a Python driver, and always takes several statements.
    **login: Login,
) -> Plan:
    """As `mysql_query.run`, for the statements in a file or `salt://` URL."""
    return _plan_query(
        ctx, Database(connect(ctx, login), database), lambda: read_sql(ctx, query_file, saltenv), into, check_db_exists
    )
