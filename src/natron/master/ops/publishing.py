"""Starting jobs: resolve the target, authorise what it resolved to, then send, at once or in batches."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import random
from typing import Any

import msgspec

from natron.data.arguments import split_keywords
from natron.errors import ArgumentError, RefusedError
from natron.master.batches import METADATA_KEY
from natron.master.core import Master
from natron.master.peers import Peer
from natron.master.permissions import Call
from natron.master.reach import resolve
from natron.master.requests import JobRequest, PeerRequest
from natron.master.roster import Matched
from natron.master.watchers import Pages, Watcher
from natron.wire.fleet import Proceed, RunJob, Started, StartJob
from natron.wire.frames import pack
from natron.wire.from_minion import PublishAsPeer, RunAsPeer
from natron.wire.from_operator import HaltJob

log = logging.getLogger(__name__)


async def _authorised_targets(master: Master, peer: Peer, job: JobRequest) -> Matched:
    caller, calls = peer.caller, job.calls()
    try:
        if caller.grants is not None and job.metadata.get("ret_kwargs"):  # They could name any file or server.
            with master.policy.reporting(caller):
                raise RefusedError(f"{caller.name} may not set a returner's options", hint="Use --return_config")
        matched = await resolve(master, caller, calls, job.tgt, job.tgt_type, job.delimiter)
        if caller.grants is not None and any(master.keys.own[each].is_salts for each in matched.minions):
            with master.policy.reporting(caller):
                _refuse_hidden_keywords(calls)
    except RefusedError as error:
        log.warning("Refused a job: %s", error.message)
        master.events.publish("natron/audit/refused", {"kind": caller.kind, "user": caller.name, "fun": job.fun})
        raise
    if job.stages:
        allowed = set(matched.minions)
        return Matched([each for each in dict.fromkeys(job.stages.order) if each in allowed], [])
    if job.subset:
        await master.presence.arriving.wait_for(matched.minions)
        connected = [each for each in matched.minions if each in master.presence] or matched.minions
        return Matched(sorted(random.sample(connected, min(job.subset, len(connected)))), [])
    return matched


def _refuse_hidden_keywords(calls: list[Call]) -> None:
    """A Salt minion takes an argument such as `runas=root` for a keyword, which no access list would have seen."""
    for call in calls:
        if hidden := split_keywords(call.args)[1]:
            raise RefusedError(f"A Salt minion would take '{next(iter(hidden))}=' for a keyword", hint="Pass it as one")


async def launch(master: Master, peer: Peer, job: JobRequest, watcher: Watcher | None) -> Started | None:
    if job.stages and (job.batch is None or watcher is None):
        raise ArgumentError("A roll-out needs a batch size, and a caller who waits for it")
    minions, unknown = await _authorised_targets(master, peer, job)
    if not minions:
        return None
    if job.batch is not None:
        pacing = job.pacing(len(minions), master.feed.name if watcher else "")
        job.metadata = job.metadata | {METADATA_KEY: msgspec.to_builtins(pacing)}

    async def store() -> Started:
        jid = await master.jobs.start(job, peer.caller, minions, unknown, watcher)
        where = {"tgt": job.tgt, "tgt_type": job.tgt_type, "minions": len(minions)}
        master.audit.record("job", peer.name, jid=jid, fun=job.fun, **where, **peer.origin)
        return Started(jid, minions)

    # Once stored, a job must be sent and audited, even if its caller has hung up.
    return await asyncio.shield(store())


async def start(master: Master, peer: Peer, request: StartJob) -> Started | None:
    return await launch(master, peer, JobRequest.of(request.job), None)


def run(master: Master, peer: Peer, request: RunJob) -> Pages:
    return _run(master, peer, JobRequest.of(request.job))


async def _run(master: Master, peer: Peer, job: JobRequest) -> Pages:
    """Start a job and stream its news. If the caller leaves, what has started runs on and no further batch begins."""
    watcher, started = Watcher(master.spool_folder, wants_progress=job.progress), None
    try:
        started = await launch(master, peer, job, watcher)
        async for page in watcher.pages():
            yield page
    finally:
        watcher.has_left = True
        if started:
            master.jobs.unfollow(started.jid, watcher)


def proceed(master: Master, peer: Peer, request: Proceed) -> None:
    job = master.jobs.open.get(request.jid)
    if job and (peer.caller.grants is None or peer.caller.owns(job.record)):
        master.jobs.resume(job)


def halt(master: Master, peer: Peer, request: HaltJob) -> None:
    if job := master.jobs.open.get(request.jid):
        master.jobs.halt(job, "the job was killed")


def run_for_peer(master: Master, peer: Peer, request: RunAsPeer | PublishAsPeer) -> Pages:
    job = PeerRequest.of(request.job)
    if any(call.fun.startswith("publish.") for call in job.calls()):
        raise RefusedError("A minion may not publish a publish function")
    return _run(master, peer, job)


async def publish_for_peer(master: Master, peer: Peer, request: PublishAsPeer) -> list[list[Any]]:
    pages = run_for_peer(master, peer, request)
    updates: list[list[Any]] = []
    room = 12 << 20
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(min(request.wait, 3600)), contextlib.aclosing(pages):
            async for page in pages:
                if (room := room - len(pack(page))) < 0:
                    raise ArgumentError("The returns take over 12 MiB, which is too much to pass between minions")
                updates += page
    return updates
