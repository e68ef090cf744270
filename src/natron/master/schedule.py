"""Runs the master's schedule of runners. Masters that share a store run each firing once between them."""

from __future__ import annotations

import collections
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Coroutine
from typing import Any

from sqlalchemy import Connection

from natron.errors import NatronError
from natron.master import tasks
from natron.master.core import Master
from natron.master.workers import WorkerPool
from natron.node.node import new_jid
from natron.schedule.clock import Clock
from natron.schedule.entries import ScheduledJob
from natron.schedule.timetable import Timetable
from natron.store import cursors
from natron.wire.child import Task

log = logging.getLogger(__name__)

_MAX_RUNNING = 32
_ROUNDING = 2
_CLOCK_SET_BACK = 3600
"""Among several masters, a firing further ahead than this was claimed by a wrong clock, and holds up no other."""


@contextlib.asynccontextmanager
async def schedule(master: Master) -> AsyncIterator[None]:
    with contextlib.closing(WorkerPool(master.opts, 2, limit=_MAX_RUNNING)) as pool:
        clock = Clock(master.opts.paths, _Runners(master, pool))
        clock.follow(Timetable(master.opts, {}, {}))
        master.spawn(clock.run(), "The scheduler")
        yield


class _Runners:
    def __init__(self, master: Master, pool: WorkerPool) -> None:
        self._master = master
        self._pool = pool
        self._running: collections.Counter[str] = collections.Counter()

    def launch(self, job: ScheduledJob) -> tuple[str, Awaitable[str]]:
        jid = new_jid()
        self._running[job.name] += 1
        return jid, self._run(job, jid)

    def running(self, name: str) -> int:
        return self._running[name]

    async def claim(self, series: str, due: float, gap: float) -> float | None:
        store = self._master.store
        latest = time.time() + (_CLOCK_SET_BACK if store.is_shared else 1)
        taken = await store.change(_claim, f"schedule/{series}", round(due * 1000), round(gap * 1000), latest * 1000)
        return taken and taken / 1000

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._master.spawn(work, "A scheduled runner")

    async def _run(self, job: ScheduledJob, jid: str) -> str:
        task = Task.of(tasks.run_scheduled, job.function, job.args, job.kwargs, jid, job.returner, job.metadata)
        try:
            failure = await self._pool.call(task, subject="It")
        except NatronError as error:
            log.error("The scheduled job %s crashed: %s", job.name, error)
            return "crashed"
        finally:
            self._running[job.name] -= 1
            if job.returner and self._master.forwarder:
                self._master.forwarder.wake()
        if failure:
            log.error("The scheduled job %s failed: %s", job.name, failure)
        return "failed" if failure else "done"


def _claim(connection: Connection, row: str, due: int, gap: int, latest: float) -> int | None:
    """Each job has one row, which holds the time of its last firing in milliseconds."""
    last = cursors.position(connection, row, 0)
    if last > latest:
        cursors.forget(connection, row)
    elif due < last + max(gap - _ROUNDING, 1):
        return last
    cursors.advance(connection, row, due)
    return None
