"""PostgreSQL roles that log in."""

from __future__ import annotations

from typing import Any

from natron.builtin.postgres.client import Script, identifier, literal
from natron.builtin.postgres.functions.memberships import joining
from natron.builtin.postgres.functions.roles import (
    FLAGS,
    group_create,
    hashing_method,
    plain_options,
    role_get,
    user_remove,
    user_update,
)
from natron.builtin.postgres.login import connect, sql_back, state_login, way_back
from natron.builtin.postgres.verifiers import verifies
from natron.sdk import ArgumentError, Irreversible, Names, Plan, ReadContext, state
from natron.sdk.arguments import as_bool
from natron.sdk.onestep import WayBack, one_step, removal


@state("postgres_user.present", manages="database role")
def present(
    ctx: ReadContext,
    name: str,
    *,
    encrypted: Any = None,
    password: Any = None,
    default_password: str | None = None,
    refresh_password: bool = False,
    valid_until: Any = None,
    groups: Names | None = None,
    connlimit: int | None = None,
    **others: Any,
) -> Plan:
    """Keep a role that can log in. The switches are `createdb`, `createroles`, `superuser`, `replication`, `inherit`
    and `login`; one left out stays as it is.

    `password` is plain, a hash, or False for none; `default_password` is set only at creation. `encrypted` insists on
    `md5` or `scram-sha-256`. `refresh_password` sets the password on every run, for servers that hide their hashes.

    Example:
        shop:
          postgres_user.present:
            - password: {{ pillar['shop_password'] | json }}
            - createdb: True
    """
    wanted = {"rolepassword": password, "valid_until": valid_until, "groups": groups, "connlimit": connlimit}
    at_first = {"login": True, "rolepassword": default_password}
    return keep_role(ctx, "user", name, wanted, at_first, encrypted, refresh_password, others)


def keep_role(
    ctx: ReadContext,
    kind: str,
    name: str,
    wanted: dict[str, Any],
    at_first: dict[str, Any],
    encrypted: Any,
    refresh_password: bool,
    others: dict[str, Any],
) -> Plan:
    for flag in FLAGS:
        try:
            wanted[flag] = None if (value := others.pop(flag, None)) is None else as_bool(value)
        except ValueError as error:
            raise ArgumentError(f"'{flag}' must be {error}") from None
    wanted = {key: value for key, value in wanted.items() if value is not None}
    login, method, password = state_login(ctx, others), hashing_method(encrypted), wanted.get("rolepassword")
    ctx.secrets.add(str(password or ""), at_first.get("rolepassword") or "")
    have = role_get(ctx, name, return_password=password is not None and not refresh_password, **login)
    if have is None:
        return one_step(
            lambda ctx: group_create(ctx, name, encrypted=method, **at_first | wanted, **login),
            f"{kind.title()} {name} is set to be created",
            f"The {kind} {name} has been created",
            {name: "Present"},
            way_back(login, f"Remove the role {name}, unless it owns anything", "postgres.user_remove", name),
        )
    drift = {flag: wanted[flag] for flag, key in FLAGS.items() if wanted.get(flag, have[key]) != have[key]}
    if wanted.get("connlimit", have["connections"]) != have["connections"]:
        drift["connlimit"] = wanted["connlimit"]
    grants = {}
    if "groups" in wanted or "inherit" in wanted:
        grants = joining(connect(ctx, login), name, wanted.get("groups", ()), wanted.get("inherit"))
    if "valid_until" in wanted:
        until = str(wanted["valid_until"] or "infinity")
        expiry = connect(ctx, login).value(f"{literal(until)}::timestamptz::timestamp(0)::text")
        if expiry != (have["expiry time"] or "infinity"):
            drift["valid_until"] = until
    shown = drift | ({"groups": list(grants)} if grants else {})
    former = {flag: have[key] for flag, key in FLAGS.items()}
    former |= {"connlimit": have["connections"], "valid_until": have["expiry time"]}
    restore = f"ALTER ROLE {identifier(name)} {' '.join(plain_options({key: former[key] for key in drift}))};"
    undo = f"BEGIN;{Script.of(grants.values()).undo}{restore}COMMIT;"
    reversal: WayBack = sql_back(login, f"Put the attributes and groups of {name} back", undo)
    if password is not None and (refresh_password or not _holds(have["password"], name, password, method)):
        drift["rolepassword"], shown["password"] = password, True
        reversal = Irreversible("the role's earlier password is not kept")
    if not shown:
        return Plan(settled=f"{kind.title()} {name} is already present")
    drift |= {key: wanted[key] for key in ("groups", "inherit") if key in wanted}
    return one_step(
        lambda ctx: user_update(ctx, name, encrypted=method, **drift, **login),
        f"{kind.title()} {name} is set to be updated",
        f"The {kind} {name} has been updated",
        {name: shown},
        reversal,
    )


def _holds(stored: str | None, role: str, password: Any, method: str | None) -> bool:
    return stored is None if password is False or password == "" else verifies(stored, role, str(password), method)


def drop_role(ctx: ReadContext, kind: str, name: str, given: dict[str, Any]) -> Plan:
    login = state_login(ctx, given)
    exists, reversal = bool(role_get(ctx, name, **login)), Irreversible("the role's password and settings are not kept")
    return removal(kind, name, exists, lambda ctx: user_remove(ctx, name, **login), reversal)


@state("postgres_user.absent", manages="database role")
def absent(ctx: ReadContext, name: str, **login: Any) -> Plan:
    """Keep a role from existing."""
    return drop_role(ctx, "User", name, login)
