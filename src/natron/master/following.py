"""Keeps a master in step with the others that share its store."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import threading
import time
from collections import deque
from collections.abc import AsyncIterator

from natron.master.core import Master
from natron.master.feed import KEEP_NEWS_SECONDS
from natron.store import news, postgres
from natron.store.database import StoreError

log = logging.getLogger(__name__)

POLL_SECONDS = 2
CUT_OFF_SECONDS = 20
"""A master that cannot read the store for this long sends its minions to the others."""


@contextlib.asynccontextmanager
async def cluster(master: Master) -> AsyncIterator[None]:
    if not master.feed.is_shared:
        yield
        return
    loop, committed, stop = asyncio.get_running_loop(), asyncio.Event(), threading.Event()

    def wake() -> None:
        if not stop.is_set() and not committed.is_set():
            loop.call_soon_threadsafe(committed.set)

    threading.Thread(target=postgres.listen, args=(master.store.engine, wake, stop), daemon=True).start()
    master.spawn(_follow(master, committed), "Following the other masters")
    master.spawn(_stay_alive(master), "Showing the other masters a sign of life")
    try:
        yield
    finally:
        stop.set()


async def _follow(master: Master, committed: asyncio.Event) -> None:
    while True:
        committed.clear()
        try:
            await master.feed.catch_up()
            master.presence.forget_silent_masters()
            master.events.wake_readers()
        except StoreError as error:
            log.error("%s", error)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(POLL_SECONDS):
                await committed.wait()


async def _stay_alive(master: Master) -> None:
    feed, swept = master.feed, time.monotonic()
    marks: deque[int] = deque(maxlen=KEEP_NEWS_SECONDS // 60 + 1)  # The last id at each minute.
    while True:
        feed.alive.tell()
        await asyncio.sleep(POLL_SECONDS)
        if time.monotonic() - feed.last_read > CUT_OFF_SECONDS:
            master.presence.dismiss(master.presence.links, "This master cannot reach its store")
        if time.monotonic() - swept > 60 and feed.leads:
            swept = time.monotonic()
            master.spawn(_sweep(master, marks), "Deleting old news")


async def _sweep(master: Master, marks: deque[int]) -> None:
    marks.append(await master.store.read(news.last_id))
    if len(marks) == marks.maxlen:
        await master.store.change(news.expire, marks[0])
