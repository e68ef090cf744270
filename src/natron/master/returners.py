"""Copies the event log into the outbox for each of `event_return`, and has workers send what is there."""

from __future__ import annotations

import asyncio
import contextlib
import fnmatch
import logging
import re
from collections.abc import AsyncIterator, Awaitable
from typing import Any

from sqlalchemy import Connection

from natron.builtin.returners.outbox import Parcel, Queue, returner_names
from natron.errors import ArgumentError, ConfigError
from natron.master import tasks
from natron.master.core import Master
from natron.master.workers import WorkerPool
from natron.node.forwarder import FLUSH_DEADLINE, Forwarder
from natron.store import cursors
from natron.store.database import StoreError
from natron.store.events import StoredEvent
from natron.wire.child import Task
from natron.wire.frames import unpack

log = logging.getLogger(__name__)

CURSOR = "event_return"
_GATHER_SECONDS = 0.25
_MAX_WORKERS = 16


@contextlib.asynccontextmanager
async def returners(master: Master) -> AsyncIterator[None]:
    opts = master.opts
    try:
        targets = [Queue.to(opts.paths, name) for name in returner_names(opts.event_return)]
    except ArgumentError as error:
        raise ConfigError(f"event_return: {error.message}") from None
    with contextlib.closing(WorkerPool(opts, 2, limit=_MAX_WORKERS)) as pool:

        def flush(queue: str) -> Awaitable[Any]:
            return pool.call(Task.of(tasks.flush_outbox, queue), subject="It", deadline=FLUSH_DEADLINE)

        master.forwarder = Forwarder(opts.paths, flush, lambda work: master.spawn(work, "A returner"))
        master.forwarder.wake()
        if targets:
            start = await master.store.change(cursors.position, CURSOR, master.events.at_start)
            master.spawn(_follow(master, master.forwarder, targets, start), "The event returners")
        else:  # Otherwise a returner that came later would get all the events in between.
            await master.store.change(cursors.forget, CURSOR)
        yield


async def _follow(master: Master, forwarder: Forwarder, targets: list[Queue], cursor: int) -> None:
    wanted = master.opts.event_return_whitelist or ["*"]
    unwanted = re.compile("|".join(map(fnmatch.translate, master.opts.event_return_blacklist)) or "(?!)")
    while True:
        try:
            async for page in master.events.read(cursor, wanted):
                if events := [event for event in page if not unwanted.match(event.tag)]:
                    await master.store.change(_claim, events, targets)
                    forwarder.wake()
                cursor = page[-1].id
                if len(page) < 100:
                    await asyncio.sleep(_GATHER_SECONDS)
        except (StoreError, OSError) as error:
            log.error("Events wait in the log for their returners: %s", error)
            await asyncio.sleep(5)


def _claim(connection: Connection, events: list[StoredEvent], targets: list[Queue]) -> None:
    """The cursor moves only once the events are on this master's disk, and for only one of the masters."""
    taken = cursors.advance(connection, CURSOR, events[-1].id)
    if records := [{"tag": event.tag, "data": unpack(event.data)} for event in events if event.id > taken]:
        for queue in targets:
            queue.put(Parcel("events", records), sync=True)
