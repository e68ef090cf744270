"""What a database holds: schemas, extensions and languages."""

from __future__ import annotations

from natron.builtin.postgres.client import clause, identifier
from natron.builtin.postgres.functions import contents
from natron.builtin.postgres.functions.contents import SCHEMAS, Dropping, Extension, has_tables
from natron.builtin.postgres.functions.databases import db_exists
from natron.builtin.postgres.login import StateLogin, connect, sql_back, state_login, way_back
from natron.sdk import Irreversible, Plan, ReadContext, state
from natron.sdk.onestep import one_step, removal


@state("postgres_schema.present", manages="database schema")
def schema_present(ctx: ReadContext, dbname: str, name: str, owner: str | None = None, **login: StateLogin) -> Plan:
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
def schema_absent(ctx: ReadContext, dbname: str, name: str, **login: StateLogin) -> Plan:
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


@state("postgres_extension.present", manages="database extension")
def extension_present(ctx: ReadContext, extension: Extension, **login: StateLogin) -> Plan:
    """Keep an extension in the database `maintenance_db`, in a schema and at a version."""
    name, login = extension.name, state_login(ctx, login)
    have = contents.get_installed_extension(ctx, name, **login)
    if not (sql := extension.sql(have)):
        return Plan(settled=f"Extension {name} is already present")
    done = "upgraded" if have else "installed"
    if have is None:
        reversal = way_back(login, f"Remove the extension {name}", "postgres.drop_extension", name, if_empty=True)
    elif extension.ext_version in (None, have["extversion"]):
        place = have["schema_name"]
        reversal = way_back(login, f"Move {name} back to {place}", "postgres.create_extension", name, schema=place)
    else:
        reversal = Irreversible("an extension has no way back to an earlier version")
    return one_step(
        lambda ctx: connect(ctx, login).execute(sql, f"install the extension {name}"),
        f"Extension {name} is set to be {done}",
        f"The extension {name} has been {done}",
        {name: done.title()},
        reversal,
    )


@state("postgres_extension.absent", manages="database extension")
def extension_absent(ctx: ReadContext, dropping: Dropping, **login: StateLogin) -> Plan:
    """Keep an extension out of the database `maintenance_db`. With `cascade`, what depends on it goes too."""
    name, login = dropping.name, state_login(ctx, login)
    have = contents.get_installed_extension(ctx, name, **login) or {}
    former = {"schema": have.get("schema_name"), "ext_version": have.get("extversion")}
    back = way_back(login, f"Install the extension {name} again", "postgres.create_extension", name, **former)
    if have and (dropping.cascade or has_tables(connect(ctx, login), name)):
        back = Irreversible("no copy is kept of the tables and other objects that go with the extension")
    return removal("Extension", name, bool(have), lambda ctx: contents.drop_extension(ctx, dropping, **login), back)


@state("postgres_language.present", manages="database language")
def language_present(ctx: ReadContext, name: str, maintenance_db: str, **login: StateLogin) -> Plan:
    """Keep a language in a database."""
    login = state_login(ctx, login)
    if contents.language_exists(ctx, name, maintenance_db, **login):
        return Plan(settled=f"Language {name} is already installed")
    return one_step(
        lambda ctx: contents.language_create(ctx, name, maintenance_db, **login),
        f"Language {name} is set to be installed",
        f"Language {name} has been installed",
        {name: "Present"},
        way_back(login, f"Remove the language {name}", "postgres.language_remove", name, maintenance_db),
    )


@state("postgres_language.absent", manages="database language")
def language_absent(ctx: ReadContext, name: str, maintenance_db: str, **login: StateLogin) -> Plan:
    """Keep a language out of a database."""
    login = state_login(ctx, login)
    exists = contents.language_exists(ctx, name, maintenance_db, **login)
    back = way_back(login, f"Install the language {name} again", "postgres.language_create", name, maintenance_db)
    return removal(
        "Language", name, exists, lambda ctx: contents.language_remove(ctx, name, maintenance_db, **login), back
    )
