"""A PostgreSQL role's privileges."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from natron.modules.postgres._login import connect, state_login
from natron.modules.postgres.privileges import ObjectType, grant_sql, revoke_sql
from natron.sdk import CommandError, Context, Names, Plan, ReadContext, state
from natron.states._onestep import one_step
from natron.system.databases.postgres import Postgres


def _keep(server: Postgres, role: str, pending: Callable[[], str], verb: str, done: str, mark: str) -> Plan:
    if not (sql := pending()):
        return Plan(settled=f"The privileges of {role} are as requested")

    def change(ctx: Context) -> None:
        server.execute(f"BEGIN;{sql}COMMIT;", f"{verb} privileges")
        if pending():
            hint = "Connect as the object's owner, or as the role that granted them"
            raise CommandError(f"PostgreSQL did not {verb} the privileges of {role}", hint=hint)

    subject = f"The privileges of {role}"
    return one_step(change, f"{subject} are set to be {done}", f"{subject} have been {done}", {role: mark})


@state("postgres_privileges.present")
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
    server = connect(ctx, state_login(ctx, login))
    what = (name, object_name, object_type, privileges, grant_option, prepend)
    return _keep(server, name, lambda: grant_sql(server, *what), "grant", "granted", "Present")


@state("postgres_privileges.absent")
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
    server = connect(ctx, state_login(ctx, login))
    what = (name, object_name, object_type, privileges, prepend)
    return _keep(server, name, lambda: revoke_sql(server, *what), "revoke", "revoked", "Absent")
