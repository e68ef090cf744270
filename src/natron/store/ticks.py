"""Age as the time that masters have been running, which no wrong clock can change."""

from __future__ import annotations

import time
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, select

from natron.store import events, jobs
from natron.store.database import replace_rows
from natron.store.schema import ticks


class Tick(NamedTuple):
    running: float = 0
    wall: float = 0
    last_job: int = 0
    last_event: int = 0


def add(connection: Connection, elapsed: float, keep: float) -> None:
    """Note that `elapsed` more seconds have passed. Ticks are kept to look back for `keep` seconds."""
    running = (connection.scalar(select(func.max(ticks.c.running))) or 0) + elapsed
    tick = Tick(running, time.time(), jobs.last_number(connection), events.last_id(connection))
    replace_rows(connection, ticks, [tick._asdict()])
    connection.execute(delete(ticks).where(ticks.c.running < ago(connection, keep).running))


def ago(connection: Connection, seconds: float) -> Tick:
    """The latest tick that is at least that old. All that it counts is older still."""
    running = connection.scalar(select(func.max(ticks.c.running))) or 0
    query = select(ticks).where(ticks.c.running <= running - seconds).order_by(ticks.c.running.desc())
    row = connection.execute(query.limit(1)).first()
    return Tick(*row) if row else Tick()


def surely_past(connection: Connection) -> float:
    """A time of day that the clock has been past at every tick that is kept."""
    return connection.scalar(select(func.min(ticks.c.wall))) or 0
