"""Jobs that several masters share. Each master tracks every open job, and sends it to the minions that it holds."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection

from natron.config import Config
from natron.master.cluster import sealing
from natron.master.events import EventBus
from natron.master.feed import SILENT_SECONDS, Feed
from natron.master.jobs import Jobs, Launch, TrackedJob
from natron.master.presence import Presence
from natron.master.watchers import Spool, Value, Watcher
from natron.store import jobs as stored
from natron.store import news, schema
from natron.store.database import Store, replace_rows
from natron.store.jobs import JobRow, ResultRow

MAX_SEALED = 64 << 20
"""A larger return that holds secrets reaches a caller on another master as the redacted copy."""
_LARGEST_REPEATED = 64 << 10


class SharedJobs(Jobs):
    def __init__(self, opts: Config, store: Store, events: EventBus, presence: Presence, feed: Feed) -> None:
        super().__init__(opts, store, events, presence)
        self._feed = feed
        self._since = time.monotonic()
        self._job_news = feed.topic("job", self._heard_job)
        self._followed_news = feed.topic("followed", self._heard_followed)
        self._begun_news = feed.topic("begun", self._heard_begun)
        self._progress_news = feed.topic("progress", self._heard_progress)
        self._halted_news = feed.topic("halted", self._heard_halted)
        self._batch_news = feed.topic("batch", self._heard_batch)
        self._ended_news = feed.topic("ended", self._heard_ended)

    # Telling the others

    def _add(self, connection: Connection, launch: Launch) -> str:
        """Targets that are offline end in the job's own commit, so that no master can send it to them after all."""
        row = launch.row._replace(jid=stored.add(connection, launch.row))
        job = TrackedJob(row)
        ended = [job.unanswered(each, "offline", why) for each, why in launch.absent.items()]
        replace_rows(connection, schema.results, [each._asdict() for each in ended])
        fields = (list(launch.absent), launch.patience, launch.wants_progress, sealing.PUBLIC_KEY)
        news.append(connection, [self._job_news.message(row, *fields)])
        return row.jid

    def _mark_sent(self, connection: Connection, jid: str, minion_ids: list[str]) -> list[str]:
        if marked := super()._mark_sent(connection, jid, minion_ids):
            news.append(connection, [self._batch_news.message(jid, marked)])
        return marked

    def halt(self, job: TrackedJob, reason: str) -> None:
        self._halted_news.tell(job.jid, reason)
        super().halt(job, reason)

    def _has_lost_caller(self, job: TrackedJob, master: str) -> bool:
        feed = self._feed
        if master == feed.name:
            return super()._has_lost_caller(job, master)
        return feed.last_read - feed.heard.get(master, self._since) > SILENT_SECONDS

    def follow(self, job: TrackedJob, watcher: Watcher) -> None:
        super().follow(job, watcher)
        if watcher.wants_progress:
            self._followed_news.tell(job.jid)

    def _begin(self, job: TrackedJob, minion_id: str) -> None:
        super()._begin(job, minion_id)
        self._begun_news.tell(job.jid, minion_id)

    def relay(self, minion_id: str, jid: str, events: list[Any]) -> None:
        super().relay(minion_id, jid, events)
        if events and (job := self.open.get(jid)) and job.is_followed_elsewhere and minion_id in job.waiting:
            self._progress_news.tell(jid, minion_id, events)

    def end(self, job: TrackedJob, row: ResultRow, kept: Value, real: Value) -> None:
        sealed = None
        if real is not kept and job.callers_key and (real.lead.end if real.lead else 0) < MAX_SEALED:
            sealed = sealing.seal(b"".join([*(real.lead.chunks() if real.lead else ()), real.tail]), job.callers_key)
        told = row if len(row.tail) <= _LARGEST_REPEATED else row._replace(tail=b"")
        self._ended_news.tell(told, [job.callers_key, sealed] if job.callers_key and sealed else None)
        super().end(job, row, kept, real)

    def _end_overdue(self, minion_ids: set[str]) -> None:
        """Another master may be sending them the job just now, so they are left to time out, which is not final."""

    def _own(self, minion_ids: Iterable[str]) -> list[str]:
        """Each master answers for its own minions, and the leader for those that have none."""
        links, leads = self._presence.links, self._feed.leads
        return [each for each in minion_ids if each in links or (leads and each not in self._presence)]

    # Hearing them

    def _heard_job(
        self,
        sender: str,
        fields: Sequence[Any],
        absent: list[str],
        patience: Sequence[float],
        followed: bool,
        key: bytes,
    ) -> None:
        if (row := JobRow(*fields)).jid not in self.open:
            job = self._track(row, dict.fromkeys(absent, "offline"), *patience)
            job.is_followed_elsewhere, job.callers_key = followed, key
            self._send(job)

    def _heard_batch(self, sender: str, jid: str, minion_ids: list[str]) -> None:
        if (job := self.open.get(jid)) and job.batches:
            for minion_id in minion_ids:
                job.batches.queued.pop(minion_id, None)
            self._deliver(job, minion_ids)

    def _heard_halted(self, sender: str, jid: str, reason: str) -> None:
        if job := self.open.get(jid):
            super().halt(job, reason)

    def _heard_followed(self, sender: str, jid: str) -> None:
        if job := self.open.get(jid):
            job.is_followed_elsewhere = True

    def _heard_begun(self, sender: str, jid: str, minion_id: str) -> None:
        if (job := self.open.get(jid)) and job.waiting.get(minion_id) is False:
            job.waiting[minion_id] = True
            super().relay(minion_id, jid, [])

    def _heard_progress(self, sender: str, jid: str, minion_id: str, events: list[Any]) -> None:
        super().relay(minion_id, jid, events)

    async def _heard_ended(self, sender: str, fields: Sequence[Any], sealed: list[bytes] | None) -> None:
        row = ResultRow(*fields)
        if (job := self.open.get(row.jid)) is None:
            return
        kept = real = await self._value_of(row) if job.watchers else Value(b"")
        if job.watchers and sealed and sealed[0] == sealing.PUBLIC_KEY:
            real = Value(b"", self._new_spool().append(sealing.unseal(sealed[1])))
        self._settle(job, row, kept, real)

    async def _value_of(self, row: ResultRow) -> Value:
        tail = row.tail or await self._store.read(stored.tail, row.jid, row.minion_id)
        if not row.parts:
            return Value(tail)
        spool = self._new_spool()
        for number in range(row.parts):
            part = await self._store.read(stored.part, row.jid, row.minion_id, number)
            spool.append(part or b"")
        return Value(tail, spool.whole())

    def _new_spool(self) -> Spool:
        return Spool(self._opts.paths.cache)
