"""From a call's keywords and the minion's settings to a server."""

from __future__ import annotations

import glob
import os
from collections.abc import Mapping
from typing import Annotated, Any

from natron.builtin.postgres.client import Postgres
from natron.sdk import Irreversible, Missing, ReadContext, Reversal
from natron.sdk.keywords import known_only, setting

_VARIABLES = {
    "user": "PGUSER",
    "password": "PGPASSWORD",
    "host": "PGHOST",
    "port": "PGPORT",
    "maintenance_db": "PGDATABASE",
}
STATE_SPELLINGS = {
    "db_user": "user",
    "db_password": "password",
    "db_host": "host",
    "db_port": "port",
    "maintenance_db": "maintenance_db",
    "user": "runas",
}
StateLogin = Annotated[Any, STATE_SPELLINGS]
"""The type of a state's `**login`, by which `natron check` knows its keywords."""


def state_login(ctx: ReadContext, given: Mapping[str, Any]) -> dict[str, Any]:
    """A login as states spell it (`db_user`, and `user` for the system account), respelled for functions."""
    return {STATE_SPELLINGS[key]: value for key, value in known_only(ctx, given, STATE_SPELLINGS).items()}


def way_back(
    login: Mapping[str, Any], description: str, function: str, *args: Any, **more: Any
) -> Reversal | Irreversible:
    """A call with the same login, unless that would put its password in the journal."""
    if login.get("password"):
        return Irreversible("its db_password is not kept. The setting postgres.pass lets an undo log in")
    return Reversal(description, function, args, {**login, **more})


def sql_back(
    login: Mapping[str, Any], description: str, sql: str, database: str | None = None
) -> Reversal | Irreversible:
    place = {"maintenance_db": database} if database else {}
    return way_back(login, description, "postgres.psql_query", sql, write=True, **place)


def program(ctx: ReadContext, name: str) -> str:
    """One of PostgreSQL's programs. Distributions keep some of them off the path."""
    if (folder := setting(ctx, "postgres.bins_dir")) and os.path.exists(path := os.path.join(folder, name)):
        return path
    if found := ctx.host.shell.which(name):
        return found
    if versions := glob.glob(f"/usr/lib/postgresql/*/bin/{name}") + glob.glob(f"/usr/pgsql-*/bin/{name}"):
        return max(versions, key=lambda path: (len(path), path))
    raise Missing(f"PostgreSQL's program {name} is not installed")


def service_account(ctx: ReadContext) -> str | None:
    return ctx.host.shell.user or ("postgres" if os.geteuid() == 0 else None)


def connect(ctx: ReadContext, login: Mapping[str, Any], database: str | None = None) -> Postgres:
    given = known_only(ctx, login, [*_VARIABLES, "runas"]) | ({"maintenance_db": database} if database else {})
    environment = {"PGDATABASE": "postgres"}
    for key, variable in _VARIABLES.items():
        if value := given.get(key) or setting(ctx, f"postgres.{'pass' if key == 'password' else key}"):
            environment[variable] = str(value)
    ctx.secrets.add(environment.get("PGPASSWORD", ""))
    is_local = environment.get("PGHOST", "/").startswith("/")
    runas = given.get("runas") or (service_account(ctx) if is_local else None)
    return Postgres(ctx.host.shell, program(ctx, "psql"), environment, runas)
