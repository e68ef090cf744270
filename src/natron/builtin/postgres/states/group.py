"""PostgreSQL roles that others are members of."""

from __future__ import annotations

from typing import Any

from natron.builtin.postgres.states.user import drop_role, keep_role
from natron.sdk import Names, Plan, ReadContext, state


@state("postgres_group.present", manages="database role")
def present(
    ctx: ReadContext,
    name: str,
    *,
    encrypted: Any = None,
    password: Any = None,
    refresh_password: bool = False,
    groups: Names | None = None,
    **others: Any,
) -> Plan:
    """As `postgres_user.present`, for a role that by default cannot log in."""
    wanted = {"rolepassword": password, "groups": groups}
    return keep_role(ctx, "group", name, wanted, {}, encrypted, refresh_password, others)


@state("postgres_group.absent", manages="database role")
def absent(ctx: ReadContext, name: str, **login: Any) -> Plan:
    """Keep a role from existing."""
    return drop_role(ctx, "Group", name, login)
