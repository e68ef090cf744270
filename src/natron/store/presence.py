"""Which of several masters each minion is logged in to."""

from __future__ import annotations

from sqlalchemy import Connection, delete, select

from natron.store.schema import presence


def everyone(connection: Connection) -> list[tuple[str, str, str]]:
    """Each minion's id, master and address."""
    return [tuple(row) for row in connection.execute(select(presence))]


def remove(connection: Connection, master: str, minion_id: str | None = None) -> None:
    """Forget one of a master's minions, or all. One that has moved on is left alone."""
    statement = delete(presence).where(presence.c.master == master)
    connection.execute(statement if minion_id is None else statement.where(presence.c.minion_id == minion_id))
