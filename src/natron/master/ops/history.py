"""Looking jobs up, and following one that is running."""

from __future__ import annotations

from collections import Counter
from collections.abc import AsyncGenerator, Collection
from typing import Any, cast

from sqlalchemy import Connection

from natron.errors import ArgumentError
from natron.master.core import Master
from natron.master.peers import Peer
from natron.master.permissions import Call
from natron.master.requests import open_record
from natron.master.watchers import Pages, Watcher
from natron.store import jobs as stored
from natron.store.jobs import JobRow
from natron.wire.fleet import GetJob, JobRecord, JobStanding, ReadResults, WatchJob
from natron.wire.frames import unpack
from natron.wire.from_operator import ListJobs, ListOpenJobs, ListStateRuns, TallyJobs, TallyUndone


def _described(row: JobRow) -> JobRecord:
    return cast(JobRecord, {**open_record(row.request), "jid": row.jid, "created": row.created})


async def _visible(master: Master, peer: Peer, jid: str) -> JobRow | None:
    """Users see their own jobs, and others' only with the right to `jobs.lookup_jid`, or even that they exist."""
    row = await master.store.read(stored.find, jid) if jid.isdigit() else None
    if peer.caller.grants is not None and not (row and peer.caller.owns(unpack(row.request))):
        master.policy.check_on_master(peer.caller, "runner", Call("jobs.lookup_jid", [jid]))
    return row


async def get(master: Master, peer: Peer, request: GetJob) -> JobStanding | None:
    jid = request.jid
    if (row := await _visible(master, peer, jid)) is None:
        return None
    states = dict.fromkeys(unpack(row.minions), "sent") | await master.store.read(stored.states, jid)
    return {**_described(row), "states": states, "undos": await master.store.read(stored.undos, jid)}


async def listing(master: Master, peer: Peer, request: ListJobs) -> AsyncGenerator[JobRecord, None]:
    before = request.before
    while page := await master.store.read(stored.newest, before):
        before = page[-1].jid
        for row in page:
            yield _described(row)


async def tally(master: Master, peer: Peer, request: TallyJobs) -> dict[str, dict[str, int]]:
    return await master.store.read(stored.tally, request.jids)


async def undone(master: Master, peer: Peer, request: TallyUndone) -> dict[str, dict[str, int]]:
    return await master.store.read(_undo_counts, request.jids)


def _undo_counts(connection: Connection, jids: list[str]) -> dict[str, dict[str, int]]:
    found = {jid: stored.undos(connection, jid).values() for jid in jids}
    return {
        jid: Counter("undone" if is_whole else "partly undone" for _, is_whole in undos)
        for jid, undos in found.items()
        if undos
    }


async def runs_on(master: Master, peer: Peer, request: ListStateRuns) -> list[dict[str, Any]]:
    runs = []
    for row, state, summary in await master.store.read(stored.runs_on, request.minion, request.limit):
        undo = (await master.store.read(stored.undos, row.jid)).get(request.minion)
        job = {"jid": row.jid, "created": row.created, "fun": unpack(row.request)["fun"]}
        runs.append(job | {"state": state, "summary": summary, "undo": undo})
    return runs


def still_open(master: Master, peer: Peer, request: ListOpenJobs) -> list[str]:
    return list(master.jobs.open)


async def results(master: Master, peer: Peer, request: ReadResults) -> Pages:
    if await _visible(master, peer, request.jid):
        async for page in _stored_pages(master, request.jid, (), request.minion):
            yield page


async def watch(master: Master, peer: Peer, request: WatchJob) -> Pages:
    jid = request.jid
    if (row := await _visible(master, peer, jid)) is None:
        raise ArgumentError(f"There is no job {jid}", hint="See natron run jobs.list_jobs")
    await master.feed.catch_up()
    job = master.jobs.open.get(jid)
    waiting = dict(job.waiting) if job else {}
    watcher = Watcher(master.spool_folder, wants_progress=request.progress, gets_secrets=False)
    watcher.unfinished = len(waiting)
    for minion_id in filter(waiting.get, waiting):
        watcher.progress(jid, minion_id, job.positions.get(minion_id, []) if job else [])
    if job:
        master.jobs.follow(job, watcher)
    try:
        yield [["started", jid, unpack(row.minions)]]
        async for page in _stored_pages(master, jid, waiting):
            yield page
        async for page in watcher.pages():
            yield page
    finally:
        if job:
            job.watchers.remove(watcher)


async def _stored_pages(master: Master, jid: str, leave_out: Collection[str], only: str | None = None) -> Pages:
    rows = await master.store.read(stored.result if only else stored.results_after, jid, only or "")
    while rows:
        page: list[list[Any]] = []
        for row in rows:
            if row.state in stored.UNFINISHED or row.minion_id in leave_out:
                continue
            for number in range(row.parts):
                yield [*page, ["part", await master.store.read(stored.part, jid, row.minion_id, number) or b""]]
                page = []
            if row.summary:
                page.append(["summary", row.summary])
            page.append(["return", jid, row.minion_id, row.state, row.retcode, row.outputter, row.tail])
        yield page
        rows = [] if only else await master.store.read(stored.results_after, jid, rows[-1].minion_id)
