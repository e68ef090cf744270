"""What a master does unasked.

A service is a function that takes the master and gives an async context manager. Services are entered in this order
once the master listens, and left in reverse before its store closes. An error on entry stops the master from starting.
"""

from __future__ import annotations

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager

from natron.errors import NatronError
from natron.master.core import Master
from natron.master.engines import engines
from natron.master.following import cluster
from natron.master.reactor.follower import reactor
from natron.master.returners import returners
from natron.master.schedule import schedule
from natron.store import events, jobs, ticks, tokens
from natron.store.engine import release_free_pages

log = logging.getLogger(__name__)
Service = Callable[[Master], AbstractAsyncContextManager[None]]

MAX_EVENTS = 1_000_000


def repeat(master: Master, seconds: float, chore: Callable[[], Awaitable[object]], name: str) -> None:
    """Do a chore now and at intervals until the master stops. A fault is logged, and the next round still comes."""

    async def rounds() -> None:
        while True:
            try:
                await chore()
            except Exception as error:
                log.error("%s failed: %s", name, error, exc_info=not isinstance(error, NatronError))
            await asyncio.sleep(seconds)

    master.spawn(rounds(), name)


@contextlib.asynccontextmanager
async def retention(master: Master) -> AsyncIterator[None]:
    """Delete old jobs and events, in steps small enough that no return waits for it."""
    opts, store = master.opts, master.store
    keep_jobs: float = opts.keep_jobs_seconds
    if keep_jobs == 86400 and opts.keep_jobs is not None:
        keep_jobs = opts.keep_jobs * 3600
    if not opts.job_cache:
        keep_jobs = 60  # Delivery needs each job stored while it runs.
    keep_events = opts.keep_events_seconds or 86400

    last_round = time.monotonic()

    async def expire() -> None:
        nonlocal last_round
        elapsed, last_round = time.monotonic() - last_round, time.monotonic()
        if not master.feed.leads:
            return
        await store.change(ticks.add, elapsed, max(keep_jobs or 0, keep_events))
        last_job = (await store.read(ticks.ago, keep_jobs)).last_job if keep_jobs else 0
        while await store.change(jobs.expire, last_job):
            pass
        last_event = (await store.read(ticks.ago, keep_events)).last_event
        while await store.change(events.expire, last_event, MAX_EVENTS):
            pass
        await store.change(tokens.expire, await store.read(ticks.surely_past))
        await store.change(release_free_pages)

    repeat(master, min(60, keep_jobs or 60, keep_events), expire, "Deleting old jobs and events")
    yield


@contextlib.asynccontextmanager
async def git_updates(master: Master) -> AsyncIterator[None]:
    if (seconds := master.files.update_interval) is not None:
        repeat(master, seconds, lambda: asyncio.to_thread(master.files.update), "Fetching git remotes")
    yield


@contextlib.asynccontextmanager
async def revisions(master: Master) -> AsyncIterator[None]:
    repeat(master, 5, lambda: master.revisions.close_all_but(master.jobs.open), "Deleting the trees of ended plans")
    try:
        yield
    finally:
        await master.revisions.close_all_but(())


@contextlib.asynccontextmanager
async def presence_events(master: Master) -> AsyncIterator[None]:
    before: set[str] = set()

    async def announce() -> None:
        nonlocal before
        now = set(master.presence.addresses())
        change, before = {"new": sorted(now - before), "lost": sorted(before - now)}, now
        if master.feed.leads:
            if any(change.values()):
                master.events.publish("salt/presence/change", change)
            master.events.publish("salt/presence/present", {"present": sorted(now)})

    if master.opts.presence_events:
        repeat(master, 60, announce, "Presence events")
    yield


@contextlib.asynccontextmanager
async def metrics(master: Master) -> AsyncIterator[None]:
    with contextlib.ExitStack() as stack:
        if port := master.opts.metrics_port:
            from natron.master.monitoring import serving

            stack.enter_context(serving(master, master.opts.metrics_interface or "127.0.0.1", port))
        yield


SERVICES: list[Service] = [
    metrics,
    cluster,
    returners,
    reactor,
    schedule,
    engines,
    retention,
    git_updates,
    revisions,
    presence_events,
]
