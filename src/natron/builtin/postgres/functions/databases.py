"""Databases and tablespaces."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from natron.builtin.postgres.client import clause, identifier, literal
from natron.builtin.postgres.login import connect
from natron.sdk import ArgumentError, CommandError, Context, ReadContext, function

_DATABASES = """
SELECT datname AS "Name", pg_get_userbyid(datdba) AS "Owner", pg_encoding_to_char(encoding) AS "Encoding",
  datcollate AS "Collate", datctype AS "Ctype", coalesce(datacl::text, '') AS "Access privileges",
  spcname AS "Tablespace"
FROM pg_database JOIN pg_tablespace ON pg_tablespace.oid = dattablespace
"""
_TABLESPACES = """
SELECT spcname AS name, pg_get_userbyid(spcowner) AS "Owner", coalesce(spcacl::text, '') AS "ACL",
  coalesce(spcoptions::text, '') AS "Opts", pg_tablespace_location(oid) AS "Location"
FROM pg_tablespace
"""
# The server's own objects have ids below 16384.
_USERS_OBJECTS = """
SELECT FROM pg_class WHERE oid >= 16384 UNION SELECT FROM pg_proc WHERE oid >= 16384
UNION SELECT FROM pg_type WHERE oid >= 16384 UNION SELECT FROM pg_namespace WHERE oid >= 16384 AND nspname !~ '^pg_'
UNION SELECT FROM pg_largeobject_metadata
"""
# Sequences that belong to a column follow their table, and members of an extension stay with it.
_HAND_OVER = """
WITH own AS (SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema')
SELECT format('ALTER %s %s OWNER TO %I', kind, name, {owner}) FROM (
  SELECT oid, 'SCHEMA', quote_ident(nspname) FROM own
  UNION ALL SELECT oid, 'TABLE', oid::regclass::text FROM pg_class
    WHERE relnamespace IN (SELECT oid FROM own) AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
    AND NOT (relkind = 'S' AND oid IN (SELECT objid FROM pg_depend WHERE deptype IN ('a', 'i')))
  UNION ALL SELECT oid, 'ROUTINE', oid::regprocedure::text FROM pg_proc WHERE pronamespace IN (SELECT oid FROM own)
  UNION ALL SELECT oid, 'TYPE', oid::regtype::text FROM pg_type WHERE typnamespace IN (SELECT oid FROM own)
    AND (typtype IN ('e', 'd', 'r') OR typrelid IN (SELECT oid FROM pg_class WHERE relkind = 'c'))
) AS objects (oid, kind, name)
WHERE oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e') \\gexec
"""


@function("postgres.db_list", read_only=True)
def db_list(ctx: ReadContext, **login: Any) -> dict[str, dict[str, Any]]:
    """Describe the databases.

    Example: natron exec db1 postgres.db_list
    """
    return connect(ctx, login).named(_DATABASES, "Name")


@function("postgres.db_exists", read_only=True)
def db_exists(ctx: ReadContext, name: str, **login: Any) -> bool:
    """Tell whether a database exists."""
    return name in db_list(ctx, **login)


@function("postgres.db_create")
def db_create(
    ctx: Context,
    name: str,
    *,
    tablespace: str | None = None,
    encoding: str | None = None,
    lc_collate: str | None = None,
    lc_ctype: str | None = None,
    owner: str | None = None,
    template: str | None = None,
    **login: Any,
) -> bool:
    """Create a database."""
    names = clause("OWNER", owner) + clause("TEMPLATE", template) + clause("TABLESPACE", tablespace)
    texts = {"ENCODING": encoding, "LC_COLLATE": lc_collate, "LC_CTYPE": lc_ctype}
    settings = "".join(f" {key} {literal(value)}" for key, value in texts.items() if value)
    return connect(ctx, login).change(
        f"CREATE DATABASE {identifier(name)}{names}{settings}", f"create the database {name}"
    )


@function("postgres.db_alter")
def db_alter(
    ctx: Context,
    name: str,
    *,
    tablespace: str | None = None,
    owner: str | None = None,
    owner_recurse: bool = False,
    **login: Any,
) -> bool:
    """Change a database's tablespace or owner. With `owner_recurse`, what it holds changes owner too."""
    if owner and owner_recurse:
        owner_to(ctx, name, owner, **login)
    changes = (clause("OWNER TO", owner), clause("SET TABLESPACE", tablespace))
    sql = "".join(f"ALTER DATABASE {identifier(name)}{change};" for change in changes if change)
    return connect(ctx, login).change(sql, f"change the database {name}")


@function("postgres.owner_to")
def owner_to(ctx: Context, dbname: str, ownername: str, **login: Any) -> bool:
    """Give a role every schema, table, view, sequence, routine and type in a database."""
    sql = _HAND_OVER.format(owner=literal(ownername))
    return connect(ctx, login, dbname).transact(sql, f"give the contents of {dbname} to {ownername}")


@function("postgres.db_remove")
def db_remove(ctx: Context, name: str, *, if_empty: bool = False, **login: Any) -> bool:
    """Drop a database. It must have no sessions, and with `if_empty` nothing that a user made."""
    if if_empty and connect(ctx, login, name).rows(_USERS_OBJECTS):
        raise CommandError(f"The database {name} is not empty, and is left as it is")
    return connect(ctx, login).change(f"DROP DATABASE {identifier(name)}", f"remove the database {name}")


@function("postgres.tablespace_list", read_only=True)
def tablespace_list(ctx: ReadContext, **login: Any) -> dict[str, dict[str, Any]]:
    """Describe the tablespaces."""
    return connect(ctx, login).named(_TABLESPACES)


@function("postgres.tablespace_exists", read_only=True)
def tablespace_exists(ctx: ReadContext, name: str, **login: Any) -> bool:
    """Tell whether a tablespace exists."""
    return name in tablespace_list(ctx, **login)


def _assignments(options: Any) -> str:
    if not isinstance(options, Mapping):
        raise ArgumentError("A tablespace's options must be a mapping, such as {seq_page_cost: 1.1}")
    return ", ".join(f"{identifier(key)} = {literal(value)}" for key, value in options.items())


@function("postgres.tablespace_create")
def tablespace_create(
    ctx: Context, name: str, location: str, options: Any = None, owner: str | None = None, **login: Any
) -> bool:
    """Create a tablespace in a folder, which must exist and belong to the server's account."""
    sql = f"CREATE TABLESPACE {identifier(name)}{clause('OWNER', owner)} LOCATION {literal(location)}"
    sql += f" WITH ({_assignments(options)})" if options else ""
    return connect(ctx, login).change(sql, f"create the tablespace {name}")


@function("postgres.tablespace_alter")
def tablespace_alter(
    ctx: Context,
    name: str,
    *,
    new_name: str | None = None,
    new_owner: str | None = None,
    set_option: Any = None,
    reset_option: str | None = None,
    **login: Any,
) -> bool:
    """Change a tablespace's name, owner or options."""
    changes = (
        clause("OWNER TO", new_owner),
        set_option and f" SET ({_assignments(set_option)})",
        reset_option and f" RESET ({identifier(reset_option)})",
        clause("RENAME TO", new_name),
    )
    sql = "".join(f"ALTER TABLESPACE {identifier(name)}{change};" for change in changes if change)
    return connect(ctx, login).transact(sql, f"change the tablespace {name}")


@function("postgres.tablespace_remove")
def tablespace_remove(ctx: Context, name: str, **login: Any) -> bool:
    """Drop an empty tablespace."""
    return connect(ctx, login).change(f"DROP TABLESPACE {identifier(name)}", f"remove the tablespace {name}")
