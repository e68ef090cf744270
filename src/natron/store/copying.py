"""Copies a whole store into an empty one. Backing up, restoring and moving to PostgreSQL are all this."""

from __future__ import annotations

from sqlalchemy import Connection, delete, insert, select
from sqlalchemy.exc import DBAPIError

from natron.errors import CommandError
from natron.store import schema
from natron.store.engine import open_engine, stored_revision
from natron.store.migrate import upgrade

_TABLES = [table for table in schema.metadata.sorted_tables if table not in (schema.news, schema.presence)]
_ROWS_AT_ONCE = 64


def copy_store(source: str, destination: str) -> dict[str, int]:
    """Copy one snapshot, all or nothing, and give the number of rows of each table. The source is only read."""
    reading, writing = open_engine(source), open_engine(destination)
    snapshot = {"isolation_level": "REPEATABLE READ"} if reading.dialect.name == "postgresql" else {"reads_only": True}
    try:
        with reading.execution_options(**snapshot).begin() as old:
            if (revision := stored_revision(old)) != schema.REVISION:
                raise _unreadable(revision)
            upgrade(destination)
            with writing.begin() as new:
                return _copy(old, new)
    except DBAPIError as error:
        raise CommandError(f"Nothing was copied: {error.orig}") from None
    finally:
        reading.dispose()
        writing.dispose()


def _unreadable(revision: str | None) -> CommandError:
    if revision is None:
        return CommandError("The source is not a Natron store")
    return CommandError(f"The source is a store of revision {revision}, and this Natron copies {schema.REVISION}")


def _copy(old: Connection, new: Connection) -> dict[str, int]:
    if any(new.execute(select(table).limit(1)).first() for table in (schema.keys, schema.jobs)):
        raise CommandError("The destination already holds keys or jobs, so nothing was copied", hint="Use an empty one")
    counts = dict.fromkeys((table.name for table in _TABLES), 0)
    for table in _TABLES:
        new.execute(delete(table))  # What a master that was started on it and never used has left.
        for rows in old.execute(select(table), execution_options={"yield_per": _ROWS_AT_ONCE}).mappings().partitions():
            new.execute(insert(table), [dict(row) for row in rows])
            counts[table.name] += len(rows)
    return counts
