"""Users and groups, which are both roles."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from natron.builtin.postgres.attributes import FLAGS, hashing_method, make_verifier, plain_options
from natron.builtin.postgres.client import Postgres, identifier, literal
from natron.builtin.postgres.login import connect
from natron.builtin.postgres.memberships import joining
from natron.builtin.postgres.privileges import Grant, Holders, ObjectType, granting, holders_of, revoking
from natron.sdk import Context, ReadContext, function
from natron.sdk.arguments import as_bool, as_names, converting

_ATTRIBUTES = (*FLAGS, "connlimit", "encrypted", "rolepassword", "valid_until", "groups")
_ROLES = """
SELECT rolname AS name, rolsuper AS superuser, rolinherit AS "inherits privileges",
  rolcreaterole AS "can create roles", rolcreatedb AS "can create databases", NULL AS "can update system catalogs",
  rolcanlogin AS "can login", rolreplication AS replication, rolconnlimit AS connections,
  rolvaliduntil::timestamp(0)::text AS "expiry time", coalesce(rolconfig::text, '') AS "defaults variables",
  ARRAY(SELECT DISTINCT pg_get_userbyid(roleid) FROM pg_auth_members WHERE member = pg_roles.oid ORDER BY 1) AS groups
  {password}
FROM pg_roles
"""
_PASSWORD = ", (SELECT rolpassword FROM pg_authid WHERE oid = pg_roles.oid) AS password"


@function("postgres.user_list", read_only=True)
def user_list(ctx: ReadContext, *, return_password: bool = False, **login: Any) -> dict[str, dict[str, Any]]:
    """Describe the roles, with their password hashes if `return_password` is set."""
    return connect(ctx, login).named(_ROLES.format(password=_PASSWORD * return_password))


@function("postgres.role_get", read_only=True)
def role_get(ctx: ReadContext, name: str, *, return_password: bool = False, **login: Any) -> dict[str, Any] | None:
    """Describe one role, or give None."""
    select = f"{_ROLES.format(password=_PASSWORD * return_password)} WHERE rolname = {literal(name)}"
    return connect(ctx, login).named(select).get(name)


@function("postgres.user_exists", read_only=True)
def user_exists(ctx: ReadContext, name: str, **login: Any) -> bool:
    """Tell whether a role exists."""
    return role_get(ctx, name, **login) is not None


def _options(ctx: Context, server: Postgres, name: str, wanted: Mapping[str, Any]) -> str:
    words = plain_options(wanted)
    if (password := wanted.get("rolepassword")) is False or password == "":
        words.append("PASSWORD NULL")
    elif password is not None:
        method = hashing_method(wanted.get("encrypted")) or server.value("current_setting('password_encryption')")
        verifier = make_verifier(name, str(password), "md5" if method in ("md5", "on", "off") else method)
        ctx.secrets.add(str(password), verifier)
        words.append(f"PASSWORD {literal(verifier)}")
    return " ".join(words)


def _write(ctx: Context, verb: str, name: str, given: Mapping[str, Any]) -> bool:
    wanted = {key: value for key, value in given.items() if key in _ATTRIBUTES and value is not None}
    server = connect(ctx, {key: value for key, value in given.items() if key not in _ATTRIBUTES})
    with converting(f"An attribute of the role {name}"):
        sql = f"{verb} ROLE {identifier(name)} {_options(ctx, server, name, wanted)};"
        inherit = as_bool(wanted["inherit"]) if "inherit" in wanted else None
        if (groups := as_names(wanted.get("groups") or [])) or inherit is not None:
            sql += "".join(script.sql for script in joining(server, name, groups, inherit).values())
    return server.transact(sql, f"{verb.lower()} the role {name}")


@function("postgres.user_create")
def user_create(ctx: Context, username: str, *, login: bool = True, **attributes: Any) -> bool:
    """Create a role that can log in.

    Its attributes are `rolepassword`, `encrypted`, `createdb`, `createroles`, `inherit`, `login`, `superuser`,
    `replication`, `connlimit`, `valid_until` and `groups`. `password` belongs to the login that makes it.
    """
    return _write(ctx, "CREATE", username, attributes | {"login": login})


@function("postgres.group_create")
def group_create(ctx: Context, groupname: str, **attributes: Any) -> bool:
    """Create a role that cannot log in, with the attributes of `postgres.user_create`."""
    return _write(ctx, "CREATE", groupname, attributes)


@function("postgres.user_update")
def user_update(ctx: Context, username: str, **attributes: Any) -> bool:
    """Change the attributes that `postgres.user_create` lists. `groups` are joined, and never left.

    `inherit` also applies to the groups that the role is in already.
    """
    return _write(ctx, "ALTER", username, attributes)


@function("postgres.group_update")
def group_update(ctx: Context, groupname: str, **attributes: Any) -> bool:
    """As `postgres.user_update`."""
    return _write(ctx, "ALTER", groupname, attributes)


@function("postgres.user_remove")
def user_remove(ctx: Context, username: str, **login: Any) -> bool:
    """Drop a role that owns nothing."""
    return connect(ctx, login).change(f"DROP ROLE {identifier(username)}", f"remove the role {username}")


@function("postgres.group_remove")
def group_remove(ctx: Context, groupname: str, **login: Any) -> bool:
    """As `postgres.user_remove`."""
    return user_remove(ctx, groupname, **login)


@function("postgres.privileges_list", read_only=True)
def privileges_list(
    ctx: ReadContext, name: str, object_type: ObjectType, prepend: str = "public", **login: Any
) -> Holders | dict[str, bool]:
    """Give each role's privileges on an object, and whether it may pass them on. `prepend` is the schema."""
    return holders_of(connect(ctx, login), name, object_type, prepend)


@function("postgres.has_privileges", read_only=True)
def has_privileges(
    ctx: ReadContext, grant: Grant, grant_option: bool = False, prepend: str = "public", **login: Any
) -> bool:
    """Tell whether a role has been granted all of some privileges."""
    return not granting(connect(ctx, login), grant, grant_option, prepend).sql


@function("postgres.privileges_grant")
def privileges_grant(
    ctx: Context, grant: Grant, grant_option: bool = False, prepend: str = "public", **login: Any
) -> bool:
    """Grant privileges to a role. The object `ALL` is every table, sequence or function in the schema `prepend`."""
    server = connect(ctx, login)
    sql = granting(server, grant, grant_option, prepend).sql
    server.transact(sql, f"grant privileges to {grant.name}")
    # PostgreSQL only warns when the login may not grant them.
    return has_privileges(ctx, grant, grant_option, prepend, **login)


@function("postgres.privileges_revoke")
def privileges_revoke(ctx: Context, grant: Grant, prepend: str = "public", **login: Any) -> bool:
    """Take privileges, or all of them, from a role."""
    server = connect(ctx, login)
    sql = revoking(server, grant, prepend).sql
    server.transact(sql, f"revoke privileges from {grant.name}")
    return not revoking(server, grant, prepend).sql
