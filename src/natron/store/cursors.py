"""Named positions that only move forward. Whoever moves one owns what it passed, however many masters try."""

from __future__ import annotations

from sqlalchemy import Connection, delete, select, update

from natron.store.engine import insert_if_new
from natron.store.schema import counters


def position(connection: Connection, name: str, start: int) -> int:
    """Where a cursor is, which for a new one is `start`. Its row stays locked until the commit."""
    connection.execute(insert_if_new(connection.dialect.name, counters), {"name": name, "value": start})
    return connection.execute(select(counters.c.value).where(counters.c.name == name).with_for_update()).scalar_one()


def advance(connection: Connection, name: str, to: int, start: int = 0) -> int:
    """Move a cursor, and give where it was. The caller has claimed everything after that, up to `to`."""
    if (before := position(connection, name, start)) < to:
        connection.execute(update(counters).where(counters.c.name == name).values(value=to))
    return before


def forget(connection: Connection, name: str) -> int | None:
    """Remove a cursor, and give where it was."""
    return connection.scalar(delete(counters).where(counters.c.name == name).returning(counters.c.value))
