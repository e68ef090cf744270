"""Opens SQLite or PostgreSQL, and hides the few places where their SQL differs."""

from __future__ import annotations

import functools
import importlib
import os
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Engine, Executable, Table, create_engine, event, inspect, text
from sqlalchemy.engine import URL, make_url

from natron.errors import ConfigError, MissingExtraError
from natron.store.schema import results

_PAGE_ROWS, _PAGE_BYTES = 1000, 4 << 20
_PRAGMAS = (
    "auto_vacuum = INCREMENTAL",
    "journal_mode = WAL",
    "synchronous = FULL",  # A minion forgets a return once it is told that it is stored.
    "journal_size_limit = 16777216",
)


def open_engine(location: str) -> Engine:
    """`location` is the path of a SQLite file, or a `postgresql://` URL."""
    if "://" not in location:
        return _sqlite(location)
    if location.partition("://")[0] not in ("postgresql", "postgres"):
        raise ConfigError("The setting store must be the path of a SQLite file or a postgresql:// URL")
    try:
        url = make_url(location).set(drivername="postgresql+psycopg")
    except ValueError:
        raise ConfigError("The store's URL is malformed", hint="Write postgresql://USER@HOST:PORT/DATABASE") from None
    # Without these, a database that vanishes from the network is waited for until the kernel gives up.
    patience = {"connect_timeout": 10, "tcp_user_timeout": 15_000, "keepalives_idle": 5, "keepalives_interval": 2}
    try:
        return create_engine(url, pool_pre_ping=True, hide_parameters=True, connect_args=patience)
    except ImportError:
        raise MissingExtraError("psycopg", "postgres") from None


def _sqlite(path: str) -> Engine:
    if not os.path.exists(path):  # SQLite gives its log files the mode of the database.
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
    engine = create_engine(URL.create("sqlite", database=path), hide_parameters=True, connect_args={"timeout": 30})

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: Any) -> None:
        connection.isolation_level = None  # The driver's own BEGIN leaves out reads and schema changes.
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        reads_only = connection.get_execution_options().get("reads_only")
        connection.exec_driver_sql("BEGIN" if reads_only else "BEGIN IMMEDIATE")

    return engine


def stored_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))


def page_of(connection: Connection, query: Any, **parameters: Any) -> list[Sequence[Any]]:
    """A query's first rows, as many as make a page."""
    page: list[Sequence[Any]] = []
    room = _PAGE_BYTES
    with connection.execute(query.limit(_PAGE_ROWS), parameters, execution_options={"yield_per": 16}) as rows:
        for row in rows:
            page.append(row)
            if (room := room - sum(len(value) for value in row if isinstance(value, bytes))) <= 0:
                break
    return page


def _insert(dialect: str, table: Table) -> Any:
    return importlib.import_module(f"sqlalchemy.dialects.{dialect}").insert(table)


def _as_sql(dialect: str, statement: Any) -> str:
    """SQL for the driver itself. SQLAlchemy takes longer over each row's parameters than SQLite takes to store it."""
    style = "named" if dialect == "sqlite" else "pyformat"
    return str(
        statement.compile(dialect=importlib.import_module(f"sqlalchemy.dialects.{dialect}").dialect(paramstyle=style))
    )


@functools.cache
def insert_sql(dialect: str, table: Table) -> str:
    return _as_sql(dialect, _insert(dialect, table))


@functools.cache
def upsert_sql(dialect: str, table: Table) -> str:
    """An INSERT that replaces the row with the same primary key, unless that is a target's final result."""
    statement = _insert(dialect, table)
    others = {column.name: statement.excluded[column.name] for column in table.columns if not column.primary_key}
    where = None
    if table is results:  # Another master's news of the same target may be written late.
        is_overdue = "results.state = 'timed out' AND excluded.state != 'running'"
        where = text(f"results.state IN ('sent', 'running') OR ({is_overdue})")
    statement = statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=others, where=where)
    return _as_sql(dialect, statement)


@functools.cache
def insert_if_new(dialect: str, table: Table) -> Executable:
    """An INSERT that leaves an existing row alone. It returns a row only if it added one."""
    return _insert(dialect, table).on_conflict_do_nothing().returning(*table.primary_key)


def release_free_pages(connection: Connection) -> None:
    """Give some of the space of deleted rows back to the file system. PostgreSQL sees to that itself."""
    if connection.dialect.name == "sqlite":
        # Python's driver takes one step of a statement that returns no rows, and each step frees one page.
        for _ in range(min(connection.exec_driver_sql("PRAGMA freelist_count").scalar_one(), 5000)):
            connection.exec_driver_sql("PRAGMA incremental_vacuum(1)")
