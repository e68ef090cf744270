"""Queries about jobs and their results."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from natron.store.engine import insert_if_new, page_of
from natron.store.schema import arrivals, counters, jobs, result_parts, results
from natron.wire.frames import pack, unpack
from natron.wire.summary import Summary, standing

UNFINISHED = ("sent", "running")
_COUNTER = counters.c.name == "jobs"
_NEXT_NUMBER = update(counters).where(_COUNTER).values(value=counters.c.value + 1).returning(counters.c.value)
_ARRIVE = insert(arrivals)


class JobRow(NamedTuple):
    jid: str
    created: float
    is_open: bool
    request: bytes
    minions: bytes


class ResultRow(NamedTuple):
    jid: str
    minion_id: str
    state: str
    retcode: int
    outputter: str | None
    updated: float
    parts: int
    tail: bytes
    outcome: str | None = None
    kind: str | None = None
    undoes: str | None = None
    summary: bytes | None = None

    @classmethod
    def unfinished(cls, jid: str, minion_id: str, state: str) -> ResultRow:
        return cls(jid, minion_id, state, 0, None, time.time(), 0, b"")

    def with_summary(self, summary: Summary) -> ResultRow:
        return ResultRow(*self[:8], summary.outcome, summary.kind, summary.undoes, pack(summary))


def next_jid(jid: str) -> str:
    return f"{(int(jid) + 1) % 10**20:020d}"


def add(connection: Connection, job: JobRow) -> str:
    """Store a job under its id or, if another job has that, the next free one."""
    while not connection.execute(insert_if_new(connection.dialect.name, jobs), job._asdict()).first():
        job = job._replace(jid=next_jid(job.jid))
    connection.execute(_ARRIVE, {"number": connection.scalar(_NEXT_NUMBER), "jid": job.jid})
    return job.jid


def mark_sent(connection: Connection, jid: str, minion_ids: Sequence[str]) -> list[str]:
    """Note that a batch begins. Give those of its targets that no other master has begun or ended."""
    rows = [ResultRow.unfinished(jid, each, "sent")._asdict() for each in minion_ids]
    return [row.minion_id for row in connection.execute(insert_if_new(connection.dialect.name, results), rows)]


def last_number(connection: Connection) -> int:
    return connection.execute(select(counters.c.value).where(_COUNTER)).scalar_one()


def find(connection: Connection, jid: str) -> JobRow | None:
    row = connection.execute(select(jobs).where(jobs.c.jid == jid)).first()
    return JobRow(*row) if row else None


def still_open(connection: Connection) -> list[tuple[JobRow, dict[str, str]]]:
    """Each unfinished job, with the states of its targets."""
    rows = connection.execute(select(jobs).where(jobs.c.is_open == True).order_by(jobs.c.jid)).all()  # noqa: E712
    return [(JobRow(*row), states(connection, row.jid)) for row in rows]


def states(connection: Connection, jid: str, minion_id: str | None = None) -> dict[str, str]:
    query = select(results.c.minion_id, results.c.state).where(results.c.jid == jid)
    if minion_id is not None:
        query = query.where(results.c.minion_id == minion_id)
    return {row.minion_id: row.state for row in connection.execute(query)}


def newest(connection: Connection, before: str) -> list[JobRow]:
    """A page of the jobs that came before that one, newest first. If there is no such job, of those with a lower id."""
    number = connection.scalar(select(arrivals.c.number).where(arrivals.c.jid == before))
    query = select(jobs).join_from(arrivals, jobs, arrivals.c.jid == jobs.c.jid).order_by(arrivals.c.number.desc())
    if number is not None:
        query = query.where(arrivals.c.number < number)
    elif before.strip("9"):
        query = query.where(jobs.c.jid < before)
    return [JobRow(*row) for row in page_of(connection, query)]


def results_after(connection: Connection, jid: str, minion_id: str) -> list[ResultRow]:
    """A page of one job's results, in the order of their minions."""
    query = select(results).where(results.c.jid == jid, results.c.minion_id > minion_id).order_by(results.c.minion_id)
    return [ResultRow(*row) for row in page_of(connection, query)]


def result(connection: Connection, jid: str, minion_id: str) -> list[ResultRow]:
    query = select(results).where(results.c.jid == jid, results.c.minion_id == minion_id)
    return [ResultRow(*row) for row in connection.execute(query)]


def tally(connection: Connection, jids: Sequence[str]) -> dict[str, dict[str, int]]:
    """For each job, how many of its targets stand each way. See `standing`."""
    columns = results.c.jid, results.c.state, results.c.outcome
    counts: dict[str, dict[str, int]] = {jid: {} for jid in jids}
    query = select(*columns, func.count()).where(results.c.jid.in_(jids)).group_by(*columns)
    for jid, state, outcome, count in connection.execute(query):
        word = standing(state, outcome)
        counts[jid][word] = counts[jid].get(word, 0) + count
    for jid, minions in connection.execute(
        select(jobs.c.jid, jobs.c.minions).where(jobs.c.jid.in_(jids), jobs.c.is_open == True)  # noqa: E712
    ):
        if (unheard := len(unpack(minions)) - sum(counts[jid].values())) > 0:
            counts[jid]["sent"] = unheard
    return counts


def undos(connection: Connection, jid: str) -> dict[str, tuple[str, bool]]:
    """For each minion on which a job stands undone: the job that did that, and whether it did all of it."""
    query = select(results.c.minion_id, results.c.jid, results.c.outcome).where(results.c.undoes == jid)
    rows = connection.execute(query.order_by(results.c.jid)).all()
    # An undo can be undone in its turn. Only later jobs are followed, so that no rows can form a loop.
    later = sorted({row.jid for row in rows if row.jid > jid})
    redone = {(each, minion_id) for each in later for minion_id in undos(connection, each)}
    return {row.minion_id: (row.jid, row.outcome != "failed") for row in rows if (row.jid, row.minion_id) not in redone}


def runs_on(connection: Connection, minion_id: str, limit: int) -> list[tuple[JobRow, str, Summary]]:
    """A minion's latest real state runs and undos, newest first, each with how it ended."""
    is_real = results.c.kind.is_not(None), results.c.kind.in_(("states", "undo"))
    is_no_preview = (results.c.kind != "undo") | results.c.undoes.is_not(None)
    query = select(jobs, results.c.state, results.c.summary).join_from(results, jobs, results.c.jid == jobs.c.jid)
    query = query.join(arrivals, arrivals.c.jid == jobs.c.jid).order_by(arrivals.c.number.desc())
    query = query.where(results.c.minion_id == minion_id, *is_real, is_no_preview)
    return [
        (JobRow(*row[: len(jobs.c)]), row.state, Summary.from_fields(unpack(row.summary)))
        for row in connection.execute(query.limit(limit))
    ]


def tail(connection: Connection, jid: str, minion_id: str) -> bytes:
    return (
        connection.scalar(select(results.c.tail).where(results.c.jid == jid, results.c.minion_id == minion_id)) or b""
    )


def part(connection: Connection, jid: str, minion_id: str, number: int) -> bytes | None:
    columns = result_parts.c
    query = select(columns.data).where(columns.jid == jid, columns.minion_id == minion_id, columns.number == number)
    return connection.scalar(query)


def expire(connection: Connection, last: int, step: int = 50) -> int:
    """Delete up to `step` finished jobs, as far as the one with the number `last`, and say how many."""
    is_open = select(jobs.c.jid).where(jobs.c.is_open == True)  # noqa: E712
    old = select(arrivals.c.jid).where(arrivals.c.number <= last, arrivals.c.jid.not_in(is_open)).limit(step)
    if jids := connection.scalars(old).all():
        for table in (result_parts, results, jobs, arrivals):
            connection.execute(delete(table).where(table.c.jid.in_(jids)))
    return len(jids)
