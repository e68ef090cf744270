"""What masters that share a store tell each other. Writers take turns, so ids follow commit order."""

from __future__ import annotations

import time

import msgspec
from sqlalchemy import Connection, delete, func, insert, select

from natron.store.schema import news as TABLE

__all__ = ["TABLE", "after", "append", "expire", "last_id"]

_ROW_BYTES = 1 << 20
_PAGE_ROWS = 16


def append(connection: Connection, messages: list[bytes]) -> None:
    """Add messages, many to a row."""
    rows: list[list[bytes]] = []
    room = 0
    for message in messages:
        if room <= 0:
            rows.append([])
            room = _ROW_BYTES
        rows[-1].append(message)
        room -= len(message)
    if rows:
        values = [{"created": time.time(), "messages": msgspec.msgpack.encode(row)} for row in rows]
        connection.execute(insert(TABLE), values)


def last_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(TABLE.c.id))) or 0


def after(connection: Connection, cursor: int) -> tuple[int, list[bytes], bool]:
    """The next cursor, the messages up to it, and whether there may be more."""
    query = select(TABLE.c.id, TABLE.c.messages).where(TABLE.c.id > cursor).order_by(TABLE.c.id).limit(_PAGE_ROWS)
    rows = connection.execute(query).all()
    messages = [message for row in rows for message in msgspec.msgpack.decode(row.messages)]
    return rows[-1].id if rows else cursor, messages, len(rows) == _PAGE_ROWS


def expire(connection: Connection, last: int) -> None:
    connection.execute(delete(TABLE).where(TABLE.c.id < last))
