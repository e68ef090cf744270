"""Users and groups, and their privileges."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any

from natron.builtin.postgres.attributes import FLAGS, hashing_method, plain_options, verifies
from natron.builtin.postgres.client import Postgres, Script, identifier, literal
from natron.builtin.postgres.functions.roles import group_create, role_get, user_remove, user_update
from natron.builtin.postgres.login import STATE_SPELLINGS, StateLogin, connect, sql_back, state_login, way_back
from natron.builtin.postgres.memberships import joining
from natron.builtin.postgres.privileges import Grant, granting, revoking
from natron.sdk import CommandError, Context, Irreversible, Names, Plan, ReadContext, Resource, state
from natron.sdk.arguments import as_bool, converting
from natron.sdk.onestep import WayBack, creation, one_step, removal


@state("postgres_user.present", manages="database role")
def user_present(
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
    **others: Annotated[Any, (*FLAGS, *STATE_SPELLINGS)],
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
    return _keep_role(ctx, "User", name, wanted, at_first, encrypted, refresh_password, others)


def _keep_role(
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
        with converting(f"'{flag}'"):
            wanted[flag] = None if (value := others.pop(flag, None)) is None else as_bool(value)
    wanted = {key: value for key, value in wanted.items() if value is not None}
    login, method, password = state_login(ctx, others), hashing_method(encrypted), wanted.get("rolepassword")
    ctx.secrets.add(str(password or ""), at_first.get("rolepassword") or "")
    have = role_get(ctx, name, return_password=password is not None and not refresh_password, **login)
    if have is None:
        back = way_back(login, f"Remove the role {name}, unless it owns anything", "postgres.user_remove", name)
        attributes = at_first | wanted | {"encrypted": method}
        return creation(kind, name, lambda ctx: group_create(ctx, name, **attributes, **login), back)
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
        return Plan(settled=f"{kind} {name} is already present")
    drift |= {key: wanted[key] for key in ("groups", "inherit") if key in wanted}
    return one_step(
        lambda ctx: user_update(ctx, name, encrypted=method, **drift, **login),
        f"{kind} {name} is set to be updated",
        f"The {kind.lower()} {name} has been updated",
        {name: shown},
        reversal,
    )


def _holds(stored: str | None, role: str, password: Any, method: str | None) -> bool:
    return stored is None if password is False or password == "" else verifies(stored, role, str(password), method)


def _drop_role(ctx: ReadContext, kind: str, name: str, given: dict[str, Any]) -> Plan:
    login = state_login(ctx, given)
    exists, reversal = bool(role_get(ctx, name, **login)), Irreversible("the role's password and settings are not kept")
    return removal(kind, name, exists, lambda ctx: user_remove(ctx, name, **login), reversal)


@state("postgres_user.absent", manages="database role")
def user_absent(ctx: ReadContext, name: str, **login: StateLogin) -> Plan:
    """Keep a role from existing."""
    return _drop_role(ctx, "User", name, login)


@state("postgres_group.present", manages="database role")
def group_present(
    ctx: ReadContext,
    name: str,
    *,
    encrypted: Any = None,
    password: Any = None,
    refresh_password: bool = False,
    groups: Names | None = None,
    **others: Annotated[Any, (*FLAGS, *STATE_SPELLINGS)],
) -> Plan:
    """As `postgres_user.present`, for a role that by default cannot log in."""
    wanted = {"rolepassword": password, "groups": groups}
    return _keep_role(ctx, "Group", name, wanted, {}, encrypted, refresh_password, others)


@state("postgres_group.absent", manages="database role")
def group_absent(ctx: ReadContext, name: str, **login: StateLogin) -> Plan:
    """Keep a role from existing."""
    return _drop_role(ctx, "Group", name, login)


def _keep_privileges(
    ctx: ReadContext, given: dict[str, Any], role: str, pending: Callable[[Postgres], Script], verb: str, mark: str
) -> Plan:
    login = state_login(ctx, given)
    sql, undo = pending(server := connect(ctx, login))
    if not sql:
        return Plan(settled=f"The privileges of {role} are as requested")

    def change(ctx: Context) -> None:
        server.transact(sql, f"{verb} privileges")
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
def privileges_present(
    ctx: ReadContext, grant: Grant, grant_option: bool = False, prepend: str = "public", **login: StateLogin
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
    return _keep_privileges(
        ctx, login, grant.name, lambda server: granting(server, grant, grant_option, prepend), "grant", "Present"
    )


@state("postgres_privileges.absent", manages=Resource("database grant", "{name} on {object_name}"))
def privileges_absent(ctx: ReadContext, grant: Grant, prepend: str = "public", **login: StateLogin) -> Plan:
    """Keep each of some privileges, or all of them, from the role `name`."""
    return _keep_privileges(ctx, login, grant.name, lambda server: revoking(server, grant, prepend), "revoke", "Absent")
