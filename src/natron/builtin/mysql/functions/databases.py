"""Databases and their tables."""

from __future__ import annotations

from typing import Any, NamedTuple

from natron.builtin.mysql.client import MySQL, Row, identifier, literal
from natron.builtin.mysql.login import connect
from natron.errors import ArgumentError
from natron.sdk import CommandError, Context, ReadContext, function

_SYSTEM = ("mysql", "information_schema", "performance_schema", "sys")


class Database(NamedTuple):
    server: MySQL
    name: str

    def describe(self) -> Row | None:
        rows = self.server.rows(f"""
            SELECT default_character_set_name AS character_set, default_collation_name AS `collate`
            FROM information_schema.schemata WHERE schema_name = {literal(self.name)}""")
        return rows[0] if rows else None

    def tables(self) -> list[str]:
        return self.server.column(f"SHOW TABLES IN {identifier(self.name)}")

    def define(self, verb: str, character_set: str | None, collate: str | None) -> None:
        """`verb` is CREATE or ALTER."""
        clauses = {"CHARACTER SET": character_set, "COLLATE": collate}
        defaults = "".join(f" {keyword} {literal(value)}" for keyword, value in clauses.items() if value)
        doing = f"{'create' if verb == 'CREATE' else 'change'} the database {self.name}"
        self.server.execute(f"{verb} DATABASE {identifier(self.name)}{defaults}", doing)

    def removal_sql(self) -> str:
        if self.name.lower() in _SYSTEM:
            raise ArgumentError(f"The database {self.name} is the server's own, and cannot be removed")
        return f"DROP DATABASE {identifier(self.name)}"


@function("mysql.db_list", read_only=True)
def db_list(ctx: ReadContext, **login: Any) -> list[str]:
    """List the databases.

    Example: natron exec db1 mysql.db_list
    """
    return connect(ctx, login).column("SHOW DATABASES")


@function("mysql.db_exists", read_only=True)
def db_exists(ctx: ReadContext, name: str, **login: Any) -> bool:
    """Tell whether a database exists."""
    return Database(connect(ctx, login), name).describe() is not None


@function("mysql.db_get", read_only=True)
def db_get(ctx: ReadContext, name: str, **login: Any) -> Row:
    """Give a database's default character set and collation."""
    return Database(connect(ctx, login), name).describe() or {}


@function("mysql.db_tables", read_only=True)
def db_tables(ctx: ReadContext, name: str, **login: Any) -> list[str] | bool:
    """List a database's tables, or give False if there is no such database."""
    database = Database(connect(ctx, login), name)
    return database.describe() is not None and database.tables()


@function("mysql.db_create")
def db_create(
    ctx: Context, name: str, character_set: str | None = None, collate: str | None = None, **login: Any
) -> bool:
    """Create a database. Give False if it exists."""
    if is_new := (database := Database(connect(ctx, login), name)).describe() is None:
        database.define("CREATE", character_set, collate)
    return is_new


@function("mysql.alter_db")
def alter_db(
    ctx: Context, name: str, character_set: str | None = None, collate: str | None = None, **login: Any
) -> bool:
    """Change a database's default character set or collation."""
    Database(connect(ctx, login), name).define("ALTER", character_set, collate)
    return True


@function("mysql.db_remove")
def db_remove(ctx: Context, name: str, *, if_empty: bool = False, **login: Any) -> bool:
    """Drop a database, or with `if_empty` only one that holds nothing. Give False if there is none."""
    if exists := (database := Database(server := connect(ctx, login), name)).describe() is not None:
        contents = (
            f"SELECT 1 FROM information_schema.{kind}s WHERE {kind}_schema = {literal(name)}"
            for kind in ("table", "routine", "event")
        )
        if if_empty and server.rows(" UNION ".join(contents)):
            raise CommandError(f"The database {name} is not empty, and is left as it is")
        server.execute(database.removal_sql(), f"remove the database {name}")
    return exists


def _maintain(server: MySQL, verb: str, name: str, table: str | None) -> list[Any]:
    tables = [table] if table else Database(server, name).tables()
    sql = "".join(f"{verb} TABLE {identifier(name)}.{identifier(each)};" for each in tables)
    results = [list(map(dict, rows)) for rows in server.execute(sql, f"{verb.lower()} the tables of {name}")]
    return results[0] if table else results


@function("mysql.db_check")
def db_check(ctx: Context, name: str, table: str | None = None, **login: Any) -> list[Any]:
    """Check one table, or all of a database's."""
    return _maintain(connect(ctx, login), "CHECK", name, table)


@function("mysql.db_repair")
def db_repair(ctx: Context, name: str, table: str | None = None, **login: Any) -> list[Any]:
    """Repair one table, or all of a database's."""
    return _maintain(connect(ctx, login), "REPAIR", name, table)


@function("mysql.db_optimize")
def db_optimize(ctx: Context, name: str, table: str | None = None, **login: Any) -> list[Any]:
    """Optimise one table, or all of a database's."""
    return _maintain(connect(ctx, login), "OPTIMIZE", name, table)
