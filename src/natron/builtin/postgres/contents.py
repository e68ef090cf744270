"""Schemas and extensions, for functions and states alike."""

from __future__ import annotations

from typing import Any

from natron.builtin.postgres.client import Postgres, clause, identifier, literal

SCHEMAS = (
    "SELECT nspname AS name, pg_get_userbyid(nspowner) AS owner, coalesce(nspacl::text, '') AS acl FROM pg_namespace"
)


def has_tables(server: Postgres, extension: str) -> bool:
    """Tables go with their extension, whatever users have put in them."""
    return bool(
        server.rows(f"""
        SELECT FROM pg_depend JOIN pg_extension e ON e.oid = refobjid JOIN pg_class c ON c.oid = objid
        WHERE deptype = 'e' AND classid = 'pg_class'::regclass AND relkind IN ('r', 'p')
          AND extname = {literal(extension)}""")
    )


def extension_sql(
    name: str, have: dict[str, Any] | None, schema: str | None, version: str | None, from_version: str | None
) -> str:
    """What installs an extension, or brings it to a schema and version. Empty if it is there."""
    subject = f"EXTENSION {identifier(name)}"
    if have is None:
        return f"CREATE {subject}{clause('SCHEMA', schema)}{clause('VERSION', version)}{clause('FROM', from_version)};"
    changes = (
        schema != have["schema_name"] and clause("SET SCHEMA", schema),
        version != have["extversion"] and clause("UPDATE TO", version),
    )
    return "".join(f"ALTER {subject}{change};" for change in changes if change)
