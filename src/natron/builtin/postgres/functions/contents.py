"""What a database holds: schemas, extensions and languages. The schema functions spell their login as states do."""

from __future__ import annotations

from typing import Any, NamedTuple

from natron.builtin.postgres.client import Postgres, clause, identifier, literal
from natron.builtin.postgres.login import connect, state_login
from natron.sdk import CommandError, Context, ReadContext, function
from natron.sdk.groups import argument_group

_EXTENSIONS = """
SELECT extname AS name, extname, extowner, extnamespace, extrelocatable, extversion, nspname AS schema_name
FROM pg_extension JOIN pg_namespace ON pg_namespace.oid = extnamespace
"""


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


@argument_group
class Extension(NamedTuple):
    """An extension as it should be installed."""

    name: str
    if_not_exists: bool = True
    schema: str | None = None
    ext_version: str | None = None
    from_version: str | None = None

    def sql(self, have: dict[str, Any] | None) -> str:
        """What installs it, or brings it to its schema and version. Empty if it is there."""
        subject, schema, version = f"EXTENSION {identifier(self.name)}", self.schema, self.ext_version
        if have is None:
            source = clause("FROM", self.from_version)
            return f"CREATE {subject}{clause('SCHEMA', schema)}{clause('VERSION', version)}{source};"
        changes = (
            schema != have["schema_name"] and clause("SET SCHEMA", schema),
            version != have["extversion"] and clause("UPDATE TO", version),
        )
        return "".join(f"ALTER {subject}{change};" for change in changes if change)


@argument_group
class Dropping(NamedTuple):
    """An extension to remove, and what becomes of the objects that depend on it."""

    name: str
    if_exists: bool = True
    restrict: bool = False
    cascade: bool = False


@function("postgres.schema_list", read_only=True)
def schema_list(ctx: ReadContext, dbname: str, **login: Any) -> dict[str, dict[str, Any]]:
    """Give the owner and privileges of each schema in a database."""
    return connect(ctx, state_login(ctx, login), dbname).named(SCHEMAS)


@function("postgres.schema_get", read_only=True)
def schema_get(ctx: ReadContext, dbname: str, name: str, **login: Any) -> dict[str, Any] | None:
    """Describe one schema, or give None."""
    return schema_list(ctx, dbname, **login).get(name)


@function("postgres.schema_exists", read_only=True)
def schema_exists(ctx: ReadContext, dbname: str, name: str, **login: Any) -> bool:
    """Tell whether a schema exists."""
    return name in schema_list(ctx, dbname, **login)


@function("postgres.schema_create")
def schema_create(ctx: Context, dbname: str, name: str, owner: str | None = None, **login: Any) -> bool:
    """Create a schema."""
    sql = f"CREATE SCHEMA {identifier(name)}{clause('AUTHORIZATION', owner)}"
    return connect(ctx, state_login(ctx, login), dbname).change(sql, f"create the schema {name}")


@function("postgres.schema_remove")
def schema_remove(ctx: Context, dbname: str, name: str, **login: Any) -> bool:
    """Drop an empty schema."""
    sql = f"DROP SCHEMA {identifier(name)}"
    return connect(ctx, state_login(ctx, login), dbname).change(sql, f"remove the schema {name}")


@function("postgres.available_extensions", read_only=True)
def available_extensions(ctx: ReadContext, **login: Any) -> dict[str, dict[str, Any]]:
    """Describe the extensions that the server could install."""
    return connect(ctx, login).named("SELECT name AS key, * FROM pg_available_extensions", "key")


@function("postgres.installed_extensions", read_only=True)
def installed_extensions(ctx: ReadContext, **login: Any) -> dict[str, dict[str, Any]]:
    """Describe the extensions in the database `maintenance_db`."""
    return connect(ctx, login).named(_EXTENSIONS)


@function("postgres.get_available_extension", read_only=True)
def get_available_extension(ctx: ReadContext, name: str, **login: Any) -> dict[str, Any] | None:
    """Describe an extension that the server could install, or give None."""
    return available_extensions(ctx, **login).get(name)


@function("postgres.get_installed_extension", read_only=True)
def get_installed_extension(ctx: ReadContext, name: str, **login: Any) -> dict[str, Any] | None:
    """Describe an installed extension, or give None."""
    return installed_extensions(ctx, **login).get(name)


@function("postgres.is_available_extension", read_only=True)
def is_available_extension(ctx: ReadContext, name: str, **login: Any) -> bool:
    """Tell whether the server could install an extension."""
    return name in available_extensions(ctx, **login)


@function("postgres.is_installed_extension", read_only=True)
def is_installed_extension(ctx: ReadContext, name: str, **login: Any) -> bool:
    """Tell whether an extension is installed."""
    return name in installed_extensions(ctx, **login)


@function("postgres.create_extension")
def create_extension(ctx: Context, extension: Extension, **login: Any) -> bool:
    """Install an extension in `maintenance_db`, or bring it to a schema and version."""
    have = get_installed_extension(ctx, extension.name, **login) if extension.if_not_exists else None
    return connect(ctx, login).change(extension.sql(have), f"install the extension {extension.name}")


@function("postgres.drop_extension")
def drop_extension(ctx: Context, dropping: Dropping, *, if_empty: bool = False, **login: Any) -> bool:
    """Remove an extension. With `cascade`, what depends on it goes too. With `if_empty`, one with tables stays."""
    name, if_exists, restrict, cascade = dropping
    if if_empty and has_tables(connect(ctx, login), name):
        raise CommandError(f"The extension {name} has tables of its own, and is left as it is")
    sql = f"DROP EXTENSION {'IF EXISTS ' * if_exists}{identifier(name)}{' CASCADE' * cascade}{' RESTRICT' * restrict}"
    return connect(ctx, login).change(sql, f"remove the extension {name}")


@function("postgres.language_list", read_only=True)
def language_list(ctx: ReadContext, maintenance_db: str, **login: Any) -> dict[str, str]:
    """List a database's procedural languages."""
    names = connect(ctx, login, maintenance_db).named("SELECT lanname AS name FROM pg_language")
    return {name: name for name in names}


@function("postgres.language_exists", read_only=True)
def language_exists(ctx: ReadContext, name: str, maintenance_db: str, **login: Any) -> bool:
    """Tell whether a database has a language."""
    return name in language_list(ctx, maintenance_db, **login)


@function("postgres.language_create")
def language_create(ctx: Context, name: str, maintenance_db: str, **login: Any) -> bool:
    """Install a language, which PostgreSQL packages as an extension."""
    return create_extension(ctx, Extension(name), maintenance_db=maintenance_db, **login)


@function("postgres.language_remove")
def language_remove(ctx: Context, name: str, maintenance_db: str, **login: Any) -> bool:
    """Remove a language."""
    sql = f"DROP EXTENSION IF EXISTS {identifier(name)}; DROP LANGUAGE IF EXISTS {identifier(name)}"
    return connect(ctx, login, maintenance_db).change(sql, f"remove the language {name}")
