"""Users and groups, which are both roles."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from natron.builtin.postgres.client import Postgres, identifier, literal
from natron.builtin.postgres.functions.memberships import joining
from natron.builtin.postgres.login import connect
from natron.builtin.postgres.verifiers import make_verifier
from natron.sdk import ArgumentError, Context, ReadContext, function
from natron.sdk.arguments import as_bool, as_int, as_names

FLAGS = {
    "createdb": "can create databases",
    "createroles": "can create roles",
    "inherit": "inherits privileges",
    "login": "can login",
    "replication": "replication",
    "superuser": "superuser",
}
"""A role's switches, and their keys in `postgres.user_list`."""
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


def hashing_method(encrypted: Any) -> str | None:
    """The method that `encrypted` insists on. None leaves it to the server, which never stores plain text."""
    if encrypted in ("md5", "scram-sha-256"):
        return encrypted
    if encrypted in (None, True, False):
        return None
    raise ArgumentError(f"'encrypted' must be md5, scram-sha-256 or True, not {encrypted!r}")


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


def plain_options(wanted: Mapping[str, Any]) -> list[str]:
    """Every attribute but the password."""
    words = [("" if as_bool(wanted[flag]) else "NO") + flag.upper().rstrip("S") for flag in FLAGS if flag in wanted]
    if "connlimit" in wanted:
        words.append(f"CONNECTION LIMIT {as_int(wanted['connlimit'])}")
    if "valid_until" in wanted:
        words.append(f"VALID UNTIL {literal(wanted['valid_until'] or 'infinity')}")
    return words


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
    try:
        sql = f"{verb} ROLE {identifier(name)} {_options(ctx, server, name, wanted)};"
        inherit = as_bool(wanted["inherit"]) if "inherit" in wanted else None
        if (groups := as_names(wanted.get("groups") or [])) or inherit is not None:
            sql += "".join(script.sql for script in joining(server, name, groups, inherit).values())
    except ValueError as error:
        raise ArgumentError(f"An attribute of the role {name} must be {error}") from None
    server.execute(f"BEGIN;{sql}COMMIT;", f"{verb.lower()} the role {name}")
    return True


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
    connect(ctx, login).execute(f"DROP ROLE {identifier(username)}", f"remove the role {username}")
    return True


@function("postgres.group_remove")
def group_remove(ctx: Context, groupname: str, **login: Any) -> bool:
    """As `postgres.user_remove`."""
    return user_remove(ctx, groupname, **login)
