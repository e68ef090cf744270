"""Copies a whole store into an empty one. Backing up, restoring and moving to PostgreSQL are all this."""

from __future__ import annotations

import os
import tempfile

from sqlalchemy import Connection, MetaData, delete, insert, select
from sqlalchemy.exc import DBAPIError

from natron.errors import CommandError
from natron.store import schema
from natron.store.engine import open_engine, stored_revision
from natron.store.migrate import upgrade

_LEFT_OUT = (schema.news.name, schema.presence.name, "alembic_version")
_ROWS_AT_ONCE = 64


def copy_store(source: str, destination: str) -> dict[str, int]:
    """Copy one snapshot, all or nothing, and give the number of rows of each table. The source is only read."""
    reading, writing = open_engine(source), open_engine(destination)
    snapshot = {"isolation_level": "REPEATABLE READ"} if reading.dialect.name == "postgresql" else {"reads_only": True}
    try:
        with reading.execution_options(**snapshot).begin() as old:
            if (revision := stored_revision(old)) is None or revision > schema.REVISION:
                raise _unreadable(revision)
            if revision < schema.REVISION:
                return _copy_older(old, revision, destination)
            upgrade(destination)
            with writing.begin() as new:
                return _copy(old, new, schema.metadata)
    except DBAPIError as error:
        raise CommandError(f"Nothing was copied: {error.orig}") from None
    finally:
        reading.dispose()
        writing.dispose()


def _unreadable(revision: str | None) -> CommandError:
    if revision is None:
        return CommandError("The source is not a Natron store")
    return CommandError(f"The source is a store of revision {revision}, and this Natron copies {schema.REVISION}")


def _copy_older(old: Connection, revision: str, destination: str) -> dict[str, int]:
    """An earlier release's store goes by way of a private copy, which is migrated."""
    beside = None if "://" in destination else os.path.dirname(os.path.abspath(destination))
    with tempfile.TemporaryDirectory(dir=beside) as folder:
        upgrade(between := os.path.join(folder, "store.db"), revision)
        engine, tables = open_engine(between), MetaData()
        try:
            with engine.begin() as new:
                tables.reflect(new)
                _copy(old, new, tables)
        finally:
            engine.dispose()
        upgrade(between)
        return copy_store(between, destination)


def _copy(old: Connection, new: Connection, metadata: MetaData) -> dict[str, int]:
    tables = [table for table in metadata.sorted_tables if table.name not in _LEFT_OUT]
    if any(new.execute(select(metadata.tables[name]).limit(1)).first() for name in ("keys", "jobs")):
        raise CommandError("The destination already holds keys or jobs, so nothing was copied", hint="Use an empty one")
    counts = dict.fromkeys((table.name for table in tables), 0)
    for table in tables:
        new.execute(delete(table))  # What a master that was started on it and never used has left.
        for rows in old.execute(select(table), execution_options={"yield_per": _ROWS_AT_ONCE}).mappings().partitions():
            new.execute(insert(table), [dict(row) for row in rows])
            counts[table.name] += len(rows)
    return counts
