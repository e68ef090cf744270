"""Takes in what a minion returns: on time or late, small or in parts, asked for or begun by the minion itself."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Awaitable
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection

from natron.data.secrets import Secrets
from natron.errors import ArgumentError, LimitError, LinkError, RefusedError, ThrottledError
from natron.master.jobs import TRIMMED, TrackedJob
from natron.master.requests import job_record
from natron.master.watchers import Spool, Value
from natron.store import jobs as stored
from natron.store import schema
from natron.store.database import replace_rows
from natron.store.jobs import JobRow, ResultRow
from natron.wire.frames import pack, unpack
from natron.wire.jobs import MAX_RETURN, PART_SIZE, Packed, Result
from natron.wire.summary import summarise

if TYPE_CHECKING:
    from natron.master.core import Master

MAX_UNFINISHED = 2 * MAX_RETURN
"""Bytes of parts that one connection may have sent ahead of their returns."""
MAX_UNFINISHED_VALUES = 64
_LARGEST_COUNTED = 32 << 20
"""A larger return is not read by the master, and has an outcome with no counts."""
_FINAL = ("done", "failed", "killed", "crashed", "offline")


class Parts:
    """The leading parts of one connection's large returns. They wait on disk, and go with the connection."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._spools: dict[tuple[str, bool], Spool] = {}

    def add(self, jid: str, redacted: bool, index: int, data: bytes) -> None:
        key = (jid, redacted)
        if index == 0:
            if key not in self._spools and len(self._spools) >= MAX_UNFINISHED_VALUES:
                del self._spools[next(iter(self._spools))]
            self._spools[key] = Spool(self._folder)
        if key not in self._spools or self._spools[key].count != index:
            raise ArgumentError(f"Part {index} of the return of {jid} is out of order")
        if sum(spool.size for spool in self._spools.values()) + len(data) > MAX_UNFINISHED:
            del self._spools[key]
            raise ThrottledError("Too much of other returns is on its way")
        if self._spools[key].size + len(data) > MAX_RETURN:
            del self._spools[key]
            raise LimitError(f"A return may take at most {MAX_RETURN >> 30} GiB")
        self._spools[key].append(data)

    def take(self, jid: str, redacted: bool, value: Packed) -> Value:
        if len(value.tail) > 2 * PART_SIZE:
            raise LimitError(f"A return of over {2 * PART_SIZE >> 20} MiB must come in parts")
        spool = self._spools.pop((jid, redacted), None)
        if value.parts != (spool.count if spool and value.parts else 0):
            raise LinkError(f"Parts of the return of {jid} are missing")
        return Value(value.tail, spool.whole() if spool and value.parts else None)


def receive(master: Master, minion_id: str, result: Result, parts: Parts) -> Awaitable[None]:
    """The result ends when the return is on disk. One that nobody asked this minion for is dropped."""
    real = parts.take(result.jid, False, result.value)
    kept = parts.take(result.jid, True, result.redacted) if result.redacted else real
    job = master.jobs.open.get(result.jid)
    if job and minion_id in job.waiting and not (kept.lead or result.origin):
        _record(master, job, minion_id, result, kept, real)
        return master.store.committed()
    return _receive_slowly(master, minion_id, result, kept, real)


async def _receive_slowly(master: Master, minion_id: str, result: Result, kept: Value, real: Value) -> None:
    await master.store.committed()  # A copy that waits for the store must not be announced a second time.
    job = None if result.origin else master.jobs.open.get(result.jid)
    if job is None or minion_id not in job.waiting:
        if result.origin:
            # The user is only the minion's word, so the job is marked as that minion's.
            origin = result.origin.masked(Secrets())  # An older minion masks less.
            record = pack({**job_record(origin), "tgt": minion_id, "tgt_type": "glob", "peer": minion_id})
            own = JobRow(result.jid, time.time(), False, record, pack([minion_id]))
            row = await master.store.change(_own_job, own, minion_id)
        else:
            row = await master.store.read(_job_awaiting, result.jid, minion_id)
            if row is None:
                await master.store.read(_refuse_unless_stored, result, minion_id)
        if row is None:
            return await master.store.committed()  # Its first copy may still be waiting for the disk.
        job = TrackedJob(row)
    for number, chunk in enumerate(kept.lead.chunks() if kept.lead else ()):
        part = {"jid": job.jid, "minion_id": minion_id, "number": number, "data": chunk}
        await master.store.change(replace_rows, schema.result_parts, [part])
    _record(master, job, minion_id, result, kept, real)
    return await master.store.committed()


def _job_awaiting(connection: Connection, jid: str, minion_id: str) -> JobRow | None:
    """The job, if this minion is one of its targets and has not returned before."""
    state = stored.states(connection, jid, minion_id).get(minion_id)
    row = None if state in _FINAL else stored.find(connection, jid)
    return row if row and (state or minion_id in unpack(row.minions)) else None


def _refuse_unless_stored(connection: Connection, result: Result, minion_id: str) -> None:
    """A minion that is refused sets its return aside. One that is told that it is stored deletes it."""
    state = stored.states(connection, result.jid, minion_id).get(minion_id)
    if state is None and not stored.find(connection, result.jid):
        raise RefusedError(f"The master has no record of job {result.jid}")
    if state in ("offline", "crashed") and state != result.ending:
        raise RefusedError(f"The master has already recorded job {result.jid} as {state} on {minion_id}")


def _own_job(connection: Connection, own: JobRow, minion_id: str) -> JobRow | None:
    """Record a job that a minion began. Minions choose these ids, so two of them may well choose the same."""
    while taken := stored.find(connection, own.jid):
        if (taken.request, taken.minions) == (own.request, own.minions):
            return _job_awaiting(connection, own.jid, minion_id)
        own = own._replace(jid=stored.next_jid(own.jid))
    return own._replace(jid=stored.add(connection, own))


def _record(master: Master, job: TrackedJob, minion_id: str, result: Result, kept: Value, real: Value) -> None:
    state, retcode, out = result.ending, max(-(2**31), min(result.retcode, 2**31 - 1)), result.out
    if out is not None and not out.replace(".", "_").isidentifier():
        out = None
    try:
        value = _readable(job, kept)
    except LinkError as error:
        state, retcode, out, value = "failed", 1, None, f"The minion's return cannot be read. {error}"
        kept = real = Value(pack(value))
    retcode = retcode or int(state != "done")
    summary = summarise(job.asked, state, retcode, value)
    ended = {"retcode": retcode, "success": not retcode, "state": state, "outcome": summary.outcome}
    event = job.event_fields | {"id": minion_id, "return": TRIMMED if kept.lead else value} | ended
    if out:
        event["out"] = out
    tag = f"salt/job/{job.jid}/ret/{minion_id}"
    master.events.publish(tag, event, _real_event(job, event, real) if master.events.has_reactor(tag) else None)
    parts = math.ceil(kept.lead.end / PART_SIZE) if kept.lead else 0
    row = ResultRow(job.jid, minion_id, state, retcode, out, time.time(), parts, kept.tail)
    master.jobs.end(job, row.with_summary(summary), kept, real)


def _real_event(job: TrackedJob, event: dict[str, Any], real: Value) -> dict[str, Any]:
    if job.real_record and event["fun_args"] != [TRIMMED]:
        event = event | {"fun_args": job.real_record["arg"]}
    with contextlib.suppress(LinkError):
        event = event if real.lead else event | {"return": unpack(real.tail)}
    return event


def _readable(job: TrackedJob, kept: Value) -> Any:
    """A return that came in parts is read only if it has states to count."""
    if not kept.lead:
        return unpack(kept.tail)
    if job.asked.kind and kept.lead.end <= _LARGEST_COUNTED:
        return unpack(b"".join([*kept.lead.chunks(), kept.tail]))
    return TRIMMED
