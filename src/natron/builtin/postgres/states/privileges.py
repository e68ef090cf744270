"""A PostgreSQL role's privileges."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from natron.builtin.postgres.client import Postgres, Script
from natron.builtin.postgres.functions.privileges import ObjectType, granting, revoking
from natron.builtin.postgres.login import connect, sql_back, state_login
from natron.sdk import CommandError, Context, Irreversible, Names, Plan, ReadContext, Resource, state
from natron.sdk.onestep import one_step


def _keep(
    ctx: ReadContext, given: dict[str, Any], role: str, pending: Callable[[Postgres], Script], verb: str, mark: str
) -> Plan:
    login = state_login(ctx, given)
    sql, undo = pending(server := connect(ctx, login))
    if not sql:
        return Plan(settled=f"The privileges of {role} are as requested")

    def change(ctx: Context) -> None:
        server.execute(f"BEGIN;{sql}COMMIT;", f"{verb} privileges")
        if pending(server).sql:
            hint = "Connect as the object's owner, or as the role that granted them"
            raise CommandError(f"PostgreSQL did not {verb} the privileges of {role}", hint=hint)

    subject, done = f"The privileges of {role}", f"{verb.removesuffix('e')}ed"
    reversal = (
        Irreversible("the role also has privileges on columns, which a REVOKE on their table removes")
        if undo is None
        else sql_back(login, f"Put the privileges of {role} back", f"BEGIN;{undo}COMMIT;")
    )
    statements = sql.replace(";", ";\n").rstrip()
    would = f"{subject} are set to be {done}:\n{statements}"
    return one_step(change, would, f"{subject} have been {done}", {role: mark}, reversal)


@state("postgres_privileges.present", manages=Resource("database grant", "{name} on {object_name}"))
def present(
    ctx: ReadContext,
    name: str,
    object_name: str,
    object_type: ObjectType,
    privileges: Names | None = None,
    grant_option: bool = False,
    prepend: str = "public",
    **login: Any,
) -> Plan:
    """Keep privileges granted to the role `name`. `prepend` is the schema, and the object `ALL` is all of it.

    Example:
        reporting:
          postgres_privileges.present:
            - object_name: ALL
            - object_type: table
            - privileges: [SELECT]
            - maintenance_db: shop
    """
    what = (name, object_name, object_type, privileges, grant_option, prepend)
    return _keep(ctx, login, name, lambda server: granting(server, *what), "grant", "Present")


@state("postgres_privileges.absent", manages=Resource("database grant", "{name} on {object_name}"))
def absent(
    ctx: ReadContext,
    name: str,
    object_name: str,
    object_type: ObjectType,
    privileges: Names | None = None,
    prepend: str = "public",
    **login: Any,
) -> Plan:
    """Keep each of some privileges, or all of them, from the role `name`."""
    what = (name, object_name, object_type, privileges, prepend)
    return _keep(ctx, login, name, lambda server: revoking(server, *what), "revoke", "Absent")
