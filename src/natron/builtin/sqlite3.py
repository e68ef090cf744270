"""Tables and rows of SQLite databases."""

from __future__ import annotations

import contextlib
import os
import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any
from urllib.parse import quote

from natron.sdk import (
    AbsPath,
    ArgumentError,
    CommandError,
    Context,
    Irreversible,
    Missing,
    Plan,
    ReadContext,
    Reversal,
    function,
    state,
)
from natron.sdk.arguments import as_list
from natron.sdk.onestep import one_step

Values = Annotated[list[Any], as_list]
_LOCK_WAIT = 30


@contextlib.contextmanager
def _opened(db: str, mode: str = "ro") -> Iterator[sqlite3.Connection]:
    if mode == "ro" and not os.path.exists(db):
        raise Missing(f"The database {db} does not exist")
    try:
        connection = sqlite3.connect(f"file:{quote(db)}?mode={mode}", _LOCK_WAIT, isolation_level=None, uri=True)
        with contextlib.closing(connection):
            yield connection
    except (sqlite3.Error, OverflowError) as error:
        raise CommandError(f"SQLite failed on {db}: {error}") from None


def _read(db: str, sql: str, values: Sequence[Any] = ()) -> list[list[Any]]:
    with _opened(db) as connection:
        return list(map(list, connection.execute(sql, values)))


def _quoted(name: object) -> str:
    return "`{}`".format(str(name).replace("`", "``"))  # In double quotes, a misspelt column would pass for text.


def _table(name: str) -> str:
    """Trees may quote a table's name themselves."""
    return name[1:-1] if re.fullmatch(r"""(["'`]).*\1|\[.*\]""", name) else name


@function("sqlite3.sqlite_version", read_only=True)
def sqlite_version(ctx: ReadContext) -> str:
    """Give the version of the SQLite library."""
    return sqlite3.sqlite_version


@function("sqlite3.modify")
def modify(ctx: Context, db: AbsPath, sql: str, args: Values | None = None) -> bool:
    """Run one statement, with `args` for its question marks. A missing database is made.

    Example: natron call sqlite3.modify /srv/shop.db 'DELETE FROM carts WHERE age > ?' args='[30]'
    """
    with _opened(db, "rwc") as connection:
        connection.execute(sql, args or ()).fetchall()
    return True


@function("sqlite3.fetch")
def fetch(ctx: Context, db: AbsPath, sql: str) -> list[list[Any]]:
    """Give the rows of a query. The database is opened for reading only."""
    return _read(db, sql)


@function("sqlite3.tables", read_only=True)
def tables(ctx: ReadContext, db: AbsPath) -> list[list[str]]:
    """List the tables, each as a row of one name."""
    return _read(db, "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name")


@function("sqlite3.indices", "sqlite3.indexes", read_only=True)
def indices(ctx: ReadContext, db: AbsPath) -> list[list[str]]:
    """List the indexes, each as a row of one name."""
    return _read(db, "SELECT name FROM sqlite_master WHERE type = 'index' ORDER BY name")


@function("sqlite3.drop_empty")
def drop_empty(ctx: Context, db: AbsPath, table: str) -> bool:
    """Drop a table, and fail if it has rows. Undo calls this."""
    with _opened(db, "rw") as connection:
        connection.execute("BEGIN IMMEDIATE")
        if connection.execute(f"SELECT 1 FROM {_quoted(table)} LIMIT 1").fetchall():
            raise CommandError(f"The table {table} has rows, so it stays")
        connection.execute(f"DROP TABLE {_quoted(table)}")
        connection.commit()
    return True


def _definition(db: str, table: str) -> str | None:
    sql = "SELECT sql FROM sqlite_master WHERE type = 'table' AND name = ? COLLATE NOCASE"
    rows = _read(db, sql, [table]) if os.path.exists(db) else []
    return rows[0][0] if rows else None


def _columns(definition: str) -> list[str]:
    """What follows the table's name, however it is spaced."""
    words = re.findall(r"""'[^']*'|"[^"]*"|\w+|[^\s;]""", definition.partition("(")[2])
    return [each.lower() if each[0] not in "'\"" and each.isascii() else each for each in words]  # As SQLite compares.


@state("sqlite3.table_present", exclusive=True, manages="table")
def table_present(ctx: ReadContext, name: str, db: AbsPath, schema: Any, force: bool = False) -> Plan:
    """Keep a table. `schema` is a list of columns, or a whole CREATE TABLE statement.

    A table with other columns is an error, unless `force` lets it be replaced by an empty one.
    """
    name = _table(name)
    is_list = isinstance(schema, list)
    sql = f"CREATE TABLE {_quoted(name)} ({','.join(map(str, schema))})" if is_list else str(schema).strip()
    if not re.match(rf"CREATE\s[^(]*?(?<!\w){re.escape(name)}(?!\w)", sql, re.IGNORECASE):
        raise ArgumentError(f"'schema' must be a list of columns, or a CREATE TABLE statement for {name}")
    if (old := _definition(db, name)) is None:
        undo = Reversal(f"Drop the table {name}, if it is empty", "sqlite3.drop_empty", [db, name])
        would, done = f"'{name}' will be created", f"Created table '{name}'"
        return one_step(lambda ctx: modify(ctx, db, sql), would, done, {"new": sql}, undo)
    if _columns(old) == _columns(sql):
        return Plan(settled=f"'{name}' exists with matching schema")
    if not force:
        raise CommandError(
            f"Expected schema={sql}\nactual schema={old}", hint="'force' replaces it with an empty table"
        )

    def replace(ctx: Context) -> None:
        with _opened(db, "rw") as connection:
            for statement in ("BEGIN IMMEDIATE", f"DROP TABLE {_quoted(name)}", sql, "COMMIT"):
                connection.execute(statement)

    lost = Irreversible("no copy of the table's rows is kept")
    return one_step(replace, f"'{name}' will be replaced", f"Replaced '{name}'", {"old": old, "new": sql}, lost)


@state("sqlite3.table_absent", exclusive=True, manages="table")
def table_absent(ctx: ReadContext, name: str, db: AbsPath) -> Plan:
    """Keep a table out of a database."""
    if (old := _definition(db, name := _table(name))) is None:
        return Plan(settled=f"'{name}' is already absent")
    return one_step(
        lambda ctx: modify(ctx, db, f"DROP TABLE {_quoted(name)}"),
        f"'{name}' will be dropped",
        f"'{name}' was dropped",
        {"old": old},
        Irreversible("no copy of the table's rows is kept"),
    )


class _Row:
    """The one row of a table that a condition chooses."""

    def __init__(self, ctx: ReadContext, db: str, table: str, where: str, values: list[Any] | None) -> None:
        self.secrets, self.db, self.name = ctx.secrets, db, _table(table)
        self.table, self.where, self.values = _quoted(self.name), f"WHERE ({where}\n)", values or []

    def select(self, columns: str, values: Sequence[Any] = ()) -> dict[str, Any] | None:
        with _opened(self.db) as connection:
            rows = connection.execute(f"SELECT {columns} FROM {self.table} {self.where}", [*values, *self.values])
            names, found = [each[0] for each in rows.description], rows.fetchmany(2)
        if len(found) > 1:
            raise CommandError("More than one row matched the specified query")
        return dict(zip(names, found[0], strict=True)) if found else None

    def whole(self) -> dict[str, Any] | None:
        self.secrets.learn(row := self.select("*"))
        return row

    def literals(self, columns: Sequence[str]) -> dict[str, str]:
        """The values as SQL, which keeps their types in the journal."""
        return self.select(", ".join(f"quote({_quoted(each)}) AS {_quoted(each)}" for each in columns)) or {}

    def change(self, sql: str, values: Sequence[Any], remains: bool) -> None:
        """A row that the condition cannot find again would be added on every run, so that is rolled back."""
        with _opened(self.db, "rw") as connection:
            connection.execute("BEGIN IMMEDIATE")
            changed = connection.execute(sql, values).rowcount
            [count] = connection.execute(f"SELECT count(*) FROM {self.table} {self.where}", self.values).fetchone()
            if (changed, count) != (1, remains):
                raise CommandError(f"'where_sql' would then match {count} rows, so nothing was changed")
            connection.commit()

    def way_back(self, description: str, sql: str, values: Sequence[Any] = ()) -> Reversal:
        return Reversal(f"{description} of {self.name}", "sqlite3.modify", [self.db, sql, list(values)])


@state("sqlite3.row_present", exclusive=True, manages="row")
def row_present(
    ctx: ReadContext,
    name: str,
    db: AbsPath,
    table: str,
    data: Mapping[str, Any],
    where_sql: str,
    where_args: Values | None = None,
    update: bool = False,
) -> Plan:
    """Keep one row that matches `where_sql`, with the values in `data`. Other values are an error without `update`.

    Example:
        site-name:
          sqlite3.row_present:
            - db: /srv/shop.db
            - table: settings
            - where_sql: key = 'name'
            - data: {key: name, value: Shop}
            - update: True
    """
    row, columns, values = _Row(ctx, db, table, where_sql, where_args), list(map(_quoted, data)), list(data.values())
    if not data:
        raise ArgumentError("'data' must name at least one column")
    if _definition(db, row.name) is None:
        raise Missing(f"The table {row.name} does not exist in {db}")
    # SQLite compares, since it converts a value to its column's type.
    same = row.select(f"{' AND '.join(f'{each} IS ?' for each in columns)} AS same", values)
    if same is None:
        sql = f"INSERT INTO {row.table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(values))})"
        undo = row.way_back("Delete the new row", f"DELETE FROM {row.table} {row.where}", row.values)
        would = f"Row will be inserted into {table}"
        return one_step(lambda ctx: row.change(sql, values, True), would, "Inserted row", {"new": data}, undo)
    if same["same"]:
        return Plan(settled="Row exists")
    if not update:
        raise CommandError("Existing data does not match desired state", hint="Set 'update' to True to change it")
    sql = f"UPDATE {row.table} SET {', '.join(f'{each} = ?' for each in columns)} {row.where}"
    before = ", ".join(f"{_quoted(key)} = {value}" for key, value in row.literals(list(data)).items())
    return one_step(
        lambda ctx: row.change(sql, [*values, *row.values], True),
        f"Row will be updated in {table}",
        "Row updated",
        {"old": row.whole(), "new": data},
        row.way_back("Restore the row", f"UPDATE {row.table} SET {before} {row.where}", row.values),
    )


@state("sqlite3.row_absent", exclusive=True, manages="row")
def row_absent(
    ctx: ReadContext, name: str, db: AbsPath, table: str, where_sql: str, where_args: Values | None = None
) -> Plan:
    """Keep out the row that matches `where_sql`. It is an error if several do."""
    row = _Row(ctx, db, table, where_sql, where_args)
    if _definition(db, row.name) is None or (old := row.whole()) is None:
        return Plan(settled="Row is absent")
    stored = row.literals([each for [each] in _read(db, "SELECT name FROM pragma_table_info(?)", [row.name])])
    insert = f"INSERT INTO {row.table} ({', '.join(map(_quoted, stored))}) VALUES ({', '.join(stored.values())})"
    return one_step(
        lambda ctx: row.change(f"DELETE FROM {row.table} {row.where}", row.values, False),
        f"Row will be removed in {table}",
        "Row removed",
        {"old": old},
        row.way_back("Restore the row", insert),
    )
