"""Privileges on objects, and membership of groups."""

from __future__ import annotations

from typing import Literal, NamedTuple

from natron.builtin.postgres.client import Postgres, Script, identifier, literal
from natron.builtin.postgres.memberships import joining, leaving, memberships
from natron.sdk import ArgumentError, Missing, Names
from natron.sdk.groups import argument_group

ObjectType = Literal["table", "sequence", "schema", "tablespace", "language", "database", "group", "function"]
Holders = dict[str, dict[str, bool]]
"""By role, then privilege: whether it may be passed on."""


@argument_group
class Grant(NamedTuple):
    """Some privileges of the role `name` on one object."""

    name: str
    object_name: str
    object_type: ObjectType
    privileges: Names | None = None


class _Catalog(NamedTuple):
    table: str
    prefix: str
    acl_kind: str
    condition: str = "true"


_CATALOGS = {
    "table": _Catalog("pg_class", "rel", "r", "relkind IN ('r', 'p', 'v', 'm', 'f')"),
    "sequence": _Catalog("pg_class", "rel", "s", "relkind = 'S'"),
    "function": _Catalog("pg_proc", "pro", "f", "prokind <> 'p'"),
    "schema": _Catalog("pg_namespace", "nsp", "n"),
    "tablespace": _Catalog("pg_tablespace", "spc", "t"),
    "language": _Catalog("pg_language", "lan", "l"),
    "database": _Catalog("pg_database", "dat", "d"),
}
_IN_SCHEMA = ("table", "sequence", "function")


class _Object(NamedTuple):
    sql_name: str
    possible: set[str]
    holders: Holders
    column_holders: list[str]

    def chosen(self, privileges: list[str] | None) -> set[str]:
        names = {"TEMPORARY" if name == "TEMP" else name for name in map(str.upper, privileges or ())}
        if not names or names & {"ALL", "ALL PRIVILEGES"}:
            return self.possible
        if unknown := names - self.possible:
            hint = f"It has {', '.join(sorted(self.possible))}"
            raise ArgumentError(f"{self.sql_name} has no privilege {', '.join(sorted(unknown))}", hint=hint)
        return names


def _objects(server: Postgres, name: str, kind: str, schema: str) -> list[_Object]:
    """The object of that name, or with `ALL` every one of its kind in the schema."""
    table, prefix, acl_kind, condition = _CATALOGS[kind]
    sql_name = f"quote_ident({prefix}name)"
    if kind in _IN_SCHEMA:
        sql_name = f"oid::{'regprocedure' if kind == 'function' else 'regclass'}::text"
        condition += f" AND {prefix}namespace = (SELECT oid FROM pg_namespace WHERE nspname = {literal(schema)})"
    if kind == "function" and "(" in name:
        condition += f" AND oid = to_regprocedure({literal(f'{identifier(schema)}.{name}')})"
    elif name != "ALL" or kind not in _IN_SCHEMA:
        condition += f" AND {prefix}name = {literal(name)}"
    default = f"acldefault('{acl_kind}', {'datdba' if kind == 'database' else f'{prefix}owner'})"
    by_column = """ARRAY(SELECT pg_get_userbyid(grantee) FROM pg_attribute, aclexplode(attacl)
        WHERE attrelid = pg_class.oid)"""
    found = []
    for row in server.rows(f"""
        SELECT {sql_name} AS name, ARRAY(SELECT privilege_type FROM aclexplode({default})) AS possible,
          ARRAY(SELECT json_build_array(CASE grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(grantee) END,
            privilege_type, is_grantable) FROM aclexplode(coalesce({prefix}acl, {default}))
            ORDER BY is_grantable) AS held, {by_column if kind == "table" else "'[]'::json"} AS column_holders
        FROM {table} WHERE {condition}"""):
        holders: Holders = {}
        for role, privilege, grantable in row["held"]:
            holders.setdefault(role, {})[privilege] = grantable
        found.append(_Object(row["name"], set(row["possible"]), holders, row["column_holders"]))
    return found


def _role(name: str) -> str:
    return "public" if name.lower() == "public" else name


def granting(server: Postgres, grant: Grant, passable: bool, schema: str) -> Script:
    """What gives a role the privileges that it lacks. Empty if it has them all."""
    role, name, kind, privileges = grant
    if kind == "group":
        if not server.rows(f"SELECT FROM pg_roles WHERE rolname = {literal(name)}"):
            raise Missing(f"The group {name} does not exist")
        return joining(server, role, [name], admin=passable).get(name, Script())
    if not privileges:
        raise ArgumentError(f"Name the 'privileges' to grant on the {kind} {name}, or ALL")
    if not (objects := _objects(server, name, kind, schema)):
        if name != "ALL" or kind not in _IN_SCHEMA:
            raise Missing(f"The {kind} {name} does not exist")
        if not _objects(server, schema, "schema", schema):
            raise Missing(f"The schema {schema} does not exist")
    scripts, holder = [], identifier(_role(role))
    for each in objects:
        held = each.holders.get(_role(role), {})
        if lacking := [one for one in each.chosen(privileges) if one not in held or held[one] < passable]:
            undo = "".join(
                f"REVOKE {'GRANT OPTION FOR ' * (one in held)}{_subject(each, kind, [one])} FROM {holder};"
                for one in sorted(lacking)
            )
            sql = f"GRANT {_subject(each, kind, lacking)} TO {holder}{' WITH GRANT OPTION' * passable};"
            scripts.append(Script(sql, None if role in each.column_holders else undo))
    return Script.of(scripts)


def revoking(server: Postgres, grant: Grant, schema: str) -> Script:
    """What takes away those of the privileges that a role has. Empty if it has none."""
    role, name, kind, privileges = grant
    if kind == "group":
        return leaving(server, role, name)
    scripts, holder = [], identifier(_role(role))
    for each in _objects(server, name, kind, schema):
        held = each.holders.get(_role(role), {})
        if unwanted := sorted(each.chosen(privileges) & held.keys()):
            undo = "".join(
                f"GRANT {_subject(each, kind, [one])} TO {holder}{' WITH GRANT OPTION' * held[one]};"
                for one in unwanted
            )
            sql = f"REVOKE {_subject(each, kind, unwanted)} FROM {holder};"
            scripts.append(Script(sql, None if role in each.column_holders else undo))
    return Script.of(scripts)


def _subject(target: _Object, kind: str, privileges: list[str]) -> str:
    return f"{', '.join(sorted(privileges))} ON {kind} {target.sql_name}"


def holders_of(server: Postgres, name: str, kind: str, schema: str) -> Holders | dict[str, bool]:
    if kind == "group":
        return {each.member: each.admin for each in sorted(memberships(server, "roleid", name), key=lambda m: m.admin)}
    return next((each.holders for each in _objects(server, name, kind, schema)), {})
