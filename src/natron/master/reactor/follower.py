"""Follows the event log, claims each page of it once, and starts the reactions."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Coroutine
from typing import Any

import msgspec
from sqlalchemy import Connection

from natron.data.secrets import Secrets
from natron.errors import CommandError, NatronError
from natron.master import tasks
from natron.master.core import Master
from natron.master.jobs import MAX_OPEN_JOBS
from natron.master.ops import publishing, wheel
from natron.master.peers import Peer
from natron.master.permissions import Call, Caller
from natron.master.reactor import loops
from natron.master.requests import JobRequest
from natron.master.workers import WorkerPool
from natron.node.node import new_jid
from natron.store import cursors, schema
from natron.store.database import StoreError
from natron.store.events import StoredEvent
from natron.wire.child import Task
from natron.wire.fleet import CallWheel
from natron.wire.frames import unpack

log = logging.getLogger(__name__)

CURSOR = "reactor"
MAX_IN_BACKGROUND = 500
"""Past this many unfinished runners the reactor waits. Events keep in the log meanwhile."""
_PAGE = 250
_SAVE_SECONDS = 5
_STOP_SECONDS = 10


@contextlib.asynccontextmanager
async def reactor(master: Master) -> AsyncIterator[None]:
    follower = Follower(master)
    await follower.open()
    master.spawn(follower.run(), "The reactor")
    try:
        yield
    finally:
        await follower.close()


class Follower:
    def __init__(self, master: Master) -> None:
        self._master = master
        self._rules = master.reactor_rules
        self._renderer = WorkerPool(master.opts, 1, limit=1)
        self._workers = WorkerPool(master.opts, 2, limit=max(master.opts.reactor_worker_threads or 10, 1))
        self._throttle = loops.Throttle()
        self._room = asyncio.Semaphore(MAX_IN_BACKGROUND)
        self._unfinished: dict[object, str] = {}
        self._turn = asyncio.Lock()
        self._busy_mark = f"{CURSOR}/{master.opts.id}"
        self._cursor: int | None = None
        self._saved = 0.0

    async def open(self) -> None:
        store = self._master.store
        if first := await store.change(cursors.forget, self._busy_mark):
            self._report("error", f"The master died while it reacted to events from id {first}. Some may be missed")
        if self._rules.all:
            self._cursor = await store.change(cursors.position, CURSOR, self._master.events.at_start)
        else:  # Otherwise rules that came later would answer all the events in between.
            await store.change(cursors.forget, CURSOR)

    async def run(self) -> None:
        if self._cursor is None:
            await self._rules.added.wait()
            self._cursor = min((rule.after for rule in self._rules.all), default=await self._master.events.cursor())
        while True:
            try:
                async for events in self._master.events.read(self._cursor, real=True):
                    for start in range(0, len(events), _PAGE):
                        await self._take(events[start : start + _PAGE])
            except StoreError as error:
                log.error("The reactor waits for the store: %s", error)
                await asyncio.sleep(1)

    async def close(self) -> None:
        """Finish the page that is claimed. The next master takes up the rest."""
        with contextlib.suppress(TimeoutError, StoreError):
            async with asyncio.timeout(_STOP_SECONDS):
                await self._turn.acquire()
                while self._unfinished:
                    await asyncio.sleep(0.05)
        if self._cursor is not None:
            with contextlib.suppress(StoreError):
                await self._master.store.change(cursors.advance, CURSOR, self._cursor)
        if self._unfinished:
            names = ", ".join(sorted(set(self._unfinished.values())))
            self._report("error", f"The master stopped with {len(self._unfinished)} reactions unfinished: {names}")
        self._renderer.close()
        self._workers.close()

    async def _take(self, events: list[StoredEvent]) -> None:
        while len(self._master.jobs.open) > MAX_OPEN_JOBS // 2:
            await asyncio.sleep(0.1)
        store, last = self._master.store, events[-1].id
        matching = [
            (event, files) for event in events if (files := event.tag and self._rules.files_for(event.id, event.tag))
        ]
        async with self._turn:
            if matching or time.monotonic() - self._saved > _SAVE_SECONDS:
                taken = await store.change(self._claim, last, matching[0][0].id if matching else 0)
                self._saved = time.monotonic()
                if matching:
                    await self._react([[event.tag, event.data, files] for event, files in matching if event.id > taken])
                    store.put(schema.counters, {"name": self._busy_mark, "value": 0})
            self._cursor = last

    def _claim(self, connection: Connection, last: int, first_match: int) -> int:
        cursors.advance(connection, self._busy_mark, first_match)
        return cursors.advance(connection, CURSOR, last)

    async def _react(self, events: list[list[Any]]) -> None:
        if not events:
            return
        try:
            answers = await self._renderer.call(
                Task("natron.master.reactor.reactions:render_page", [events]), subject="A reactor's template"
            )
        except NatronError as error:
            self._report("error", f"{len(events)} events got no reaction, from {events[0][0]} on: {error}")
            return
        starting = []
        for tag, file, earlier, reactions, fault in answers:
            about = {"tag": tag, "file": file, "user": loops.user_for(file, earlier)}
            if fault:
                self._report("error", fault, **about)
            elif not self._throttle.allows(file, earlier):
                limit = f"{loops.BURST} such firings, then {loops.PER_MINUTE} a minute"
                self._report("throttled", f"{file} triggers itself, and is throttled to {limit}", **about)
            else:
                for reaction in unpack(reactions):
                    if reaction["kind"] in ("runner", "caller"):
                        await self._room.acquire()
                        self._in_background(self._start(reaction, about), f"{reaction['fun']} of {file}")
                    else:
                        starting.append(asyncio.ensure_future(self._start(reaction, about)))
        await asyncio.gather(*starting)

    def _in_background(self, work: Coroutine[Any, Any, None], name: str) -> None:
        async def run() -> None:
            try:
                await work
            finally:
                del self._unfinished[work]
                self._room.release()

        self._unfinished[work] = name
        self._master.spawn(run(), name)

    async def _start(self, reaction: dict[str, Any], about: dict[str, str]) -> None:
        kind, peer = reaction["kind"], Peer(Caller("user", about["user"], None))
        call, secrets = Call(reaction["fun"], reaction["args"], reaction["kwargs"]), reaction["secrets"]
        try:
            if kind == "local":
                job = reaction["job"] | call._asdict() | {"secrets": secrets}
                if not await publishing.launch(
                    self._master, peer, msgspec.convert(job, JobRequest, strict=False), None
                ):
                    raise CommandError(f"No minions matched the target {job['tgt']!r}")
            elif kind == "wheel":
                await wheel.call(
                    self._master, peer, CallWheel(call.fun, call.args, reaction["kwargs"], secrets=secrets)
                )
            else:
                await self._run_in_worker(kind, peer, call, secrets)
        except Exception as error:
            log.debug("A reaction raised", exc_info=True)
            reason = Secrets(secrets).learn_call(call.fun, call.args, reaction["kwargs"]).redact(str(error))
            self._report("error", f"{about['file']}: {kind}.{call.fun} failed: {reason}", **about)

    async def _run_in_worker(self, kind: str, peer: Peer, call: Call, secrets: list[str]) -> None:
        if kind == "runner":
            self._master.policy.check_on_master(peer.caller, "runner", call)
            jid = new_jid()
            task = Task.of(
                tasks.run_runner, call.fun, list(call.args), dict(call.kwargs), peer.name, jid, secrets=secrets
            )
            value, retcode, _, raised, _ = await self._workers.call(task, subject="It")
            reason = value if raised else f"See natron run jobs.lookup_jid {jid}"
        else:
            self._master.policy.check_job(peer.caller, [call])
            task = Task("natron.master.reactor.reactions:call_function", [*call, peer.name, secrets])
            reason, retcode = await self._workers.call(task, subject="It")
        if retcode:
            raise CommandError(reason or f"Its exit status was {retcode}")

    def _report(self, what: str, message: str, **about: str) -> None:
        """Log it and, unless it is about one of these very reports, put it on the bus."""
        log.log(logging.ERROR if what == "error" else logging.WARNING, "Reactor: %s", message)
        if not about.get("tag", "").startswith("natron/reactor/"):
            self._master.events.publish(f"natron/reactor/{what}", {"message": message[:10_000], **about})
