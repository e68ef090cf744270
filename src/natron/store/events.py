"""The event log. Ids follow commit order with no gaps, so a reader that holds a cursor misses nothing."""

from __future__ import annotations

from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, select, update

from natron.store.engine import insert_sql, page_of
from natron.store.schema import counters
from natron.store.schema import events as TABLE

__all__ = ["TABLE", "StoredEvent", "after", "append", "expire", "last_id"]

_COUNTER = counters.c.name == "events"
# The counter's row stays locked until the commit, which is what orders the ids of several masters.
_RESERVE = update(counters).where(_COUNTER).values(value=counters.c.value + bindparam("n")).returning(counters.c.value)
_AFTER = select(TABLE.c.id, TABLE.c.tag, TABLE.c.data).where(TABLE.c.id > bindparam("cursor")).order_by(TABLE.c.id)


class StoredEvent(NamedTuple):
    id: int
    tag: str
    data: bytes


def append(connection: Connection, rows: list[dict[str, Any]]) -> None:
    if rows:
        last = connection.execute(_RESERVE, {"n": len(rows)}).scalar_one()
        numbered = [{"id": id_, **row} for id_, row in enumerate(rows, last - len(rows) + 1)]
        connection.exec_driver_sql(insert_sql(connection.dialect.name, TABLE), numbered)


def last_id(connection: Connection) -> int:
    return connection.execute(select(counters.c.value).where(_COUNTER)).scalar_one()


def after(connection: Connection, cursor: int) -> list[StoredEvent]:
    """The next page of events; empty at the end of the log."""
    return [StoredEvent(*row) for row in page_of(connection, _AFTER, cursor=cursor)]


def expire(connection: Connection, last: int, keep_at_most: int, step: int = 5000) -> int:
    """Delete up to `step` of the oldest events as far as the id `last`, or that are too many, and say how many."""
    if (first := connection.scalar(select(func.min(TABLE.c.id)))) is None:
        return 0
    unwanted = TABLE.c.id <= max(last, last_id(connection) - keep_at_most)
    return connection.execute(delete(TABLE).where(TABLE.c.id < first + step, unwanted)).rowcount
