"""MySQL and MariaDB databases. Every `mysql_*` state takes the login that the `mysql` functions take."""

from __future__ import annotations

from typing import Any

from natron.builtin.mysql.functions.databases import alter, create, describe, removal_sql
from natron.builtin.mysql.login import connect, way_back
from natron.sdk import Irreversible, Plan, ReadContext, state
from natron.sdk.onestep import one_step, removal


def _spelling(name: str | None) -> str:
    return (name or "").lower().replace("utf8mb3", "utf8")


@state("mysql_database.present", manages="database")
def present(
    ctx: ReadContext, name: str, character_set: str | None = None, collate: str | None = None, **login: Any
) -> Plan:
    """Keep a database, with the default character set and collation of its new tables.

    Example:
        shop:
          mysql_database.present:
            - character_set: utf8mb4
    """
    server = connect(ctx, login)
    if (have := describe(server, name)) is None:
        return one_step(
            lambda ctx: create(server, name, character_set, collate),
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
        lambda ctx: alter(server, name, character_set, collate),
        f"Database {name} is going to be updated",
        f"Database {name} has been updated",
        drift,
        way_back(login, f"Put the character set of {name} back", "mysql.alter_db", name, **have),
    )


@state("mysql_database.absent", manages="database")
def absent(ctx: ReadContext, name: str, **login: Any) -> Plan:
    """Keep a database from existing."""
    server, sql = connect(ctx, login), removal_sql(name)
    exists, reversal = describe(server, name) is not None, Irreversible("no copy of the database is kept")
    return removal("Database", name, exists, lambda ctx: server.execute(sql, f"remove the database {name}"), reversal)
