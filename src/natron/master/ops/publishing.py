"""Starting jobs: resolve the target, authorise what it resolved to, then send, at once or in batches."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import random
from collections import deque
from collections.abc import AsyncGenerator
from typing import Any

import msgspec

from natron.errors import ArgumentError, RefusedError
from natron.master.batches import METADATA_KEY, NOT_STARTED
from natron.master.core import Master
from natron.master.peers import Peer
from natron.master.reach import resolve
from natron.master.requests import JobRequest, PeerRequest
from natron.master.roster import Matched
from natron.master.watchers import Value, Watcher
from natron.wire.frames import pack

log = logging.getLogger(__name__)
Pages = AsyncGenerator[list[list[Any]], None]


async def _authorised_targets(master: Master, peer: Peer, job: JobRequest) -> Matched:
    caller, calls = peer.caller, job.calls()
    try:
        if caller.grants is not None and job.metadata.get("ret_kwargs"):  # They could name any file or server.
            with master.policy.reporting(caller):
                raise RefusedError(f"{caller.name} may not set a returner's options", hint="Use --return_config")
        matched = await resolve(master, caller, calls, job.tgt, job.tgt_type, job.delimiter)
    except RefusedError as error:
        log.warning("Refused a job: %s", error.message)
        master.events.publish("natron/audit/refused", {"kind": caller.kind, "user": caller.name, "fun": job.fun})
        raise
    if job.subset:
        await master.presence.arriving.wait_for(matched.minions)
        connected = [each for each in matched.minions if each in master.presence] or matched.minions
        return Matched(sorted(random.sample(connected, min(job.subset, len(connected)))), [])
    return matched


async def _launch(
    master: Master, peer: Peer, job: JobRequest, minions: list[str], unknown: list[str], watcher: Watcher | None
) -> str:
    async def launch() -> str:
        jid = await master.jobs.start(job, peer.name, minions, unknown, watcher)
        where = {"tgt": job.tgt, "tgt_type": job.tgt_type, "minions": len(minions)}
        master.audit.record("job", peer.name, jid=jid, fun=job.fun, **where, **peer.origin)
        return jid

    return await asyncio.shield(launch())  # A caller must not escape the audit log by hanging up.


async def start(master: Master, peer: Peer, job: JobRequest) -> list[Any] | None:
    """The job's id and targets, or None if nothing matched. Batches share the one id."""
    minions, unknown = await _authorised_targets(master, peer, job)
    if minions and job.batch is not None:
        terms = {"size": job.batch_size(len(minions)), "wait": job.batch_wait, "failhard": job.failhard}
        job.metadata = job.metadata | {METADATA_KEY: terms}
    return [await _launch(master, peer, job, minions, unknown, None), minions] if minions else None


async def run(master: Master, peer: Peer, job: JobRequest) -> Pages:
    """Start a job and stream its news. If the caller leaves, what has started runs on and no further batch begins."""
    minions, unknown = await _authorised_targets(master, peer, job)
    if not minions:
        return
    watcher = Watcher(master.spool_folder, wants_progress=job.progress)
    size = len(minions) if job.batch is None else job.batch_size(len(minions))
    queue = deque(minions)
    jids: list[str] = []
    try:
        while watcher.unfinished or queue:
            if queue and job.failhard and watcher.failures:
                reason = Value(pack(NOT_STARTED.format(reason="another minion failed")))
                while queue:
                    watcher.unfinished += 1
                    watcher.ended(jids[-1], queue.popleft(), "killed", 1, "no_return", reason, None)
            elif queue and (room := size - watcher.unfinished) > 0:
                if jids and job.batch_wait:
                    await asyncio.sleep(job.batch_wait)
                batch = [queue.popleft() for _ in range(min(room, len(queue)))]
                jids.append(await _launch(master, peer, job, batch, [] if jids else unknown, watcher))
            else:
                await watcher.wait()
            for page in watcher.pages():
                yield page
    finally:
        for jid in jids:
            if (tracked := master.jobs.open.get(jid)) and watcher in tracked.watchers:
                tracked.watchers.remove(watcher)


def halt(master: Master, peer: Peer, jid: str) -> None:
    master.jobs.halt(jid)
    master.feed.tell("halted", jid)


async def publish_for_peer(master: Master, peer: Peer, job: JobRequest, wait: float = 5) -> list[list[Any]]:
    """The updates that arrive within `wait` seconds, in one answer."""
    if any(call.fun.startswith("publish.") for call in job.calls()):
        raise RefusedError("A minion may not publish a publish function")
    job = PeerRequest(**msgspec.structs.asdict(job))
    updates: list[list[Any]] = []
    room = 12 << 20
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(min(wait, 3600)), contextlib.aclosing(run(master, peer, job)) as pages:
            async for page in pages:
                if (room := room - len(pack(page))) < 0:
                    raise ArgumentError("The returns take over 12 MiB, which is too much to pass between minions")
                updates += page
    return updates
