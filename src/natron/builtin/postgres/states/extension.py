"""PostgreSQL extensions."""

from __future__ import annotations

from typing import Any

from natron.builtin.postgres.functions.contents import (
    drop_extension,
    extension_sql,
    get_installed_extension,
    has_tables,
)
from natron.builtin.postgres.login import connect, state_login, way_back
from natron.sdk import Irreversible, Plan, ReadContext, state
from natron.sdk.onestep import one_step, removal


@state("postgres_extension.present", manages="database extension")
def present(
    ctx: ReadContext,
    name: str,
    if_not_exists: bool = True,  # An extension that exists is left alone anyway.
    schema: str | None = None,
    ext_version: str | None = None,
    from_version: str | None = None,
    **login: Any,
) -> Plan:
    """Keep an extension in the database `maintenance_db`, in a schema and at a version."""
    login = state_login(ctx, login)
    have = get_installed_extension(ctx, name, **login)
    if not (sql := extension_sql(name, have, schema, ext_version, from_version)):
        return Plan(settled=f"Extension {name} is already present")
    done = "upgraded" if have else "installed"
    if have is None:
        reversal = way_back(login, f"Remove the extension {name}", "postgres.drop_extension", name, if_empty=True)
    elif ext_version in (None, have["extversion"]):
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
def absent(
    ctx: ReadContext, name: str, if_exists: bool = True, restrict: bool = False, cascade: bool = False, **login: Any
) -> Plan:
    """Keep an extension out of the database `maintenance_db`. With `cascade`, what depends on it goes too."""
    login = state_login(ctx, login)
    have = get_installed_extension(ctx, name, **login) or {}
    former = {"schema": have.get("schema_name"), "ext_version": have.get("extversion")}
    reversal = way_back(login, f"Install the extension {name} again", "postgres.create_extension", name, **former)
    if have and (cascade or has_tables(connect(ctx, login), name)):
        reversal = Irreversible("no copy is kept of the tables and other objects that go with the extension")
    return removal(
        "Extension",
        name,
        bool(have),
        lambda ctx: drop_extension(ctx, name, if_exists, restrict, cascade, **login),
        reversal,
    )
