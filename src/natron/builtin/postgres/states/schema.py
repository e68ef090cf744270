"""PostgreSQL schemas."""

from __future__ import annotations

from typing import Any

from natron.builtin.postgres.client import clause, identifier
from natron.builtin.postgres.functions.contents import SCHEMAS
from natron.builtin.postgres.functions.databases import db_exists
from natron.builtin.postgres.login import connect, sql_back, state_login
from natron.sdk import Irreversible, Plan, ReadContext, state
from natron.sdk.onestep import one_step


@state("postgres_schema.present", manages="database schema")
def present(ctx: ReadContext, dbname: str, name: str, owner: str | None = None, **login: Any) -> Plan:
    """Keep a schema in a database, with its owner."""
    login = state_login(ctx, login)
    server, subject = connect(ctx, login, dbname), f"SCHEMA {identifier(name)}"
    if (have := server.named(SCHEMAS).get(name)) is None:
        sql = f"CREATE {subject}{clause('AUTHORIZATION', owner)}"
        return one_step(
            lambda ctx: server.execute(sql, f"create the schema {name}"),
            f"Schema {name} is set to be created in database {dbname}.",
            f"Schema {name} has been created in database {dbname}",
            {name: "Present"},
            sql_back(login, f"Remove the schema {name}, if it is empty", f"DROP {subject}", dbname),
        )
    if owner in (None, have["owner"]):
        return Plan(settled=f"Schema {name} already exists in database {dbname}")
    sql = f"ALTER {subject}{clause('OWNER TO', owner)}"
    undo = f"ALTER {subject}{clause('OWNER TO', have['owner'])}"
    return one_step(
        lambda ctx: server.execute(sql, f"change the schema {name}"),
        f"Schema {name} is set to belong to {owner}",
        f"Schema {name} now belongs to {owner}",
        {name: {"owner": owner}},
        sql_back(login, f"Give the schema {name} back to {have['owner']}", undo, dbname),
    )


@state("postgres_schema.absent", manages="database schema")
def absent(ctx: ReadContext, dbname: str, name: str, **login: Any) -> Plan:
    """Keep a schema from existing. One that holds anything is not dropped."""
    login = state_login(ctx, login)
    server = connect(ctx, login, dbname)
    if not db_exists(ctx, dbname, **login) or (have := server.named(SCHEMAS).get(name)) is None:
        return Plan(settled=f"Schema {name} is not present in database {dbname}, so it cannot be removed")
    undo = f"CREATE SCHEMA {identifier(name)}{clause('AUTHORIZATION', have['owner'])}"
    reversal = sql_back(login, f"Create the schema {name} again", undo, dbname)
    return one_step(
        lambda ctx: server.execute(f"DROP SCHEMA {identifier(name)}", f"remove the schema {name}"),
        f"Schema {name} is set to be removed from database {dbname}",
        f"Schema {name} has been removed from database {dbname}",
        {name: "Absent"},
        Irreversible("the privileges on the schema are not kept") if have["acl"] else reversal,
    )
