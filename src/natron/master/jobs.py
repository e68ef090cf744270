"""Jobs in flight: stores each, sends it, and sees every target to a named end."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection

from natron.config import Config
from natron.data.sealing import Sealer
from natron.errors import CommandError, LimitError
from natron.master.batches import METADATA_KEY, NOT_STARTED, Batches, Pacing
from natron.master.events import EventBus
from natron.master.permissions import Caller
from natron.master.presence import Presence
from natron.master.requests import SEALED, JobRequest, job_record, open_record, recorded_order, sealed_record
from natron.master.watchers import Value, Watcher
from natron.node.node import new_jid
from natron.store import jobs as stored
from natron.store import schema
from natron.store.database import Store, StoreError
from natron.store.jobs import JobRow, ResultRow
from natron.wire.frames import MAX_FRAME, Notice, frame, pack, unpack
from natron.wire.jobs import Order, RunOrder
from natron.wire.summary import Asked, summarise

MAX_OPEN_JOBS = 20_000
MAX_REQUEST = MAX_FRAME - (4 << 20)
RESEND_SECONDS = 600
"""A job older than this is not sent again, since whoever asked for it has long moved on."""
RESTART_PATIENCE = 60
"""After a restart, minions get twice this to come back before their open jobs time out."""
TRIMMED = "VALUE_TRIMMED"
_LARGEST_REPEATED = 16 << 10

_NOT_CONNECTED = "Minion did not return. [Not connected]"
_NO_KEY = "Minion did not return. [No accepted key]"
_NO_RESPONSE = "Minion did not return. [No response]\nIf it does later, see: natron run jobs.lookup_jid {jid}"
_CRASHED = "The minion stopped while it ran this job, which is not run again"


class Launch(NamedTuple):
    """A job that is about to be stored."""

    row: JobRow
    absent: dict[str, str]
    """The targets that it cannot reach, and why."""
    patience: tuple[float, float]
    """Seconds between asking a target whether it is alive, and for its answer."""
    wants_progress: bool


class TrackedJob:
    def __init__(self, row: JobRow) -> None:
        self.row = row
        self.jid = row.jid
        self.waiting: dict[str, bool] = {}
        """The targets that have not ended, and whether each has acknowledged the job."""
        self.unsent: set[str] = set()
        """Targets that had no link here when their turn came, and have had none since."""
        self.batches: Batches | None = None
        self.watchers: list[Watcher] = []
        self.caller: Watcher | None = None
        """The watcher who started the job, if that was through this master."""
        self.positions: dict[str, list[Any]] = {}
        """Each running target's latest `state_started` event, for a watcher who comes late."""
        self.timer: asyncio.TimerHandle | None = None
        self.real_record: dict[str, Any] | None = None
        """The record with its secrets, if it has any."""
        self.is_followed_elsewhere = False
        self.callers_key: bytes | None = None
        """If the job came through another master, the key that secrets are sealed with for it."""

    def is_queued(self, minion_id: str) -> bool:
        return self.batches is not None and minion_id in self.batches.queued

    @cached_property
    def record(self) -> dict[str, Any]:
        return open_record(self.row.request)

    def unseal(self, sealer: Sealer) -> None:
        if sealed := unpack(self.row.request).get(SEALED):
            self.real_record = unpack(sealer.unseal(sealed))

    @cached_property
    def asked(self) -> Asked:
        return Asked.of(self.jid, self.record)

    def unanswered(self, minion_id: str, state: str, reason: str) -> ResultRow:
        """The row of a target that the master has given up on."""
        row = ResultRow(self.jid, minion_id, state, 1, "no_return", time.time(), 0, pack(reason))
        return row.with_summary(summarise(self.asked, state, 1, reason))

    @cached_property
    def order(self) -> Order:
        return recorded_order(self.jid, self.real_record or self.record)

    @cached_property
    def message(self) -> bytes:
        return frame(Notice(RunOrder.op, vars(RunOrder(self.order))))

    @cached_property
    def event_fields(self) -> dict[str, Any]:
        """What every return's event repeats."""
        args = self.record["arg"] if len(pack(self.record["arg"])) < _LARGEST_REPEATED else [TRIMMED]
        extra: dict[str, Any] = {key: self.record[key] for key in ("user", "metadata") if key in self.record}
        if "schedule" in extra.get("metadata", ()):
            extra["schedule"] = extra["metadata"]["schedule"]
        return {"cmd": "_return", "jid": self.jid, "fun": self.record["fun"], "fun_args": args, **extra}


class Jobs:
    def __init__(self, opts: Config, store: Store, events: EventBus, presence: Presence) -> None:
        self.open: dict[str, TrackedJob] = {}
        self.on_ended: Callable[[str, float], None] | None = None
        """Told how each target ended and after how many seconds, if metrics are on."""
        self._opts, self._store, self._events, self._presence = opts, store, events, presence
        self._beginning: set[asyncio.Task[None]] = set()
        presence.arriving.on_overdue = self._end_overdue

    async def load(self) -> None:
        """Take up the jobs that the store has as running."""
        for row, states in await self._store.read(stored.still_open):
            if row.jid not in self.open:
                job = self._track(row, states, RESTART_PATIENCE, RESTART_PATIENCE)
                self._advance(job)

    def _track(self, row: JobRow, states: dict[str, str], quiet: float, grace: float) -> TrackedJob:
        job = self.open[row.jid] = TrackedJob(row)
        targets = unpack(row.minions)
        unfinished = (each for each in targets if states.get(each, "sent") in stored.UNFINISHED)
        job.waiting = {each: states.get(each) == "running" for each in unfinished}
        if pacing := job.record.get("metadata", {}).get(METADATA_KEY):
            job.batches = Batches(msgspec.convert(pacing, Pacing), targets, states)
        self._watch_over(job, quiet, grace)
        try:
            job.unseal(self._events.sealer)
        except CommandError as error:  # It must never run with masks for its arguments.
            job.batches, unsent = None, [each for each, has_begun in job.waiting.items() if not has_begun]
            self._give_up(job, unsent, "killed", NOT_STARTED.format(reason=f"the job is unusable. {error.message}"))
        self._close_if_finished(job)
        return job

    async def start(
        self, request: JobRequest, caller: Caller, minions: list[str], unknown: Sequence[str], watcher: Watcher | None
    ) -> str:
        """Store and send a job that has been authorised, and give its id. This must not be cancelled."""
        if len(self.open) >= MAX_OPEN_JOBS:
            raise LimitError(f"{MAX_OPEN_JOBS} jobs are already running", hint="See natron run jobs.active")
        jid = new_jid()
        if len(pack(job_record(order := request.order(jid, caller.name)))) > MAX_REQUEST:
            raise LimitError(f"A job's arguments may take at most {MAX_REQUEST >> 20} MiB")
        request_record = sealed_record(order, self._events.sealer) | caller.identity
        row = JobRow(jid, time.time(), True, pack(request_record), pack([*minions, *unknown]))
        timeout = self._opts.timeout if request.timeout is None else request.timeout
        gather = self._opts.gather_job_timeout if request.gather_job_timeout is None else request.gather_job_timeout
        is_paced_here = watcher is not None and request.batch is not None
        offline = [] if is_paced_here else self._absent(minions)  # Otherwise each has until its batch to connect.
        absent = dict.fromkeys(offline, _NOT_CONNECTED) | dict.fromkeys(unknown, _NO_KEY)
        launch = Launch(row, absent, (max(timeout, 1), max(gather, 1)), bool(watcher and watcher.wants_progress))
        jid = await self._store.change(self._add, launch)
        job = self._track(row._replace(jid=jid), {}, *launch.patience)
        if watcher:
            job.caller = watcher
            job.watchers.append(watcher)
            watcher.unfinished += len(job.waiting)
            if first := list(unknown if is_paced_here else job.waiting):
                watcher.started(jid, first)
        record = job.record if len(row.request) <= self._events.max_event_size else {**job.record, "arg": [TRIMMED]}
        event = {**record, "jid": jid, "minions": minions, "missing": unknown}
        real = job.real_record if record is job.record else None
        self._events.publish(f"salt/job/{jid}/new", event, real and event | {"arg": real["arg"]})
        self._give_up(job, offline, "offline", _NOT_CONNECTED)
        self._give_up(job, unknown, "offline", _NO_KEY)
        self._send(job)
        return jid

    def _add(self, connection: Connection, launch: Launch) -> str:
        return stored.add(connection, launch.row)

    def _absent(self, minion_ids: Iterable[str]) -> list[str]:
        return [each for each in minion_ids if each not in self._presence and each not in self._presence.arriving]

    def _send(self, job: TrackedJob) -> None:
        if job.batches:
            self._advance(job)
        else:
            self._deliver(job, job.waiting)

    def _deliver(self, job: TrackedJob, minion_ids: Iterable[str]) -> None:
        links = self._presence.links
        for minion_id in [each for each in minion_ids if each in job.waiting]:
            if link := links.get(minion_id):
                link.deliver(job)
            else:
                job.unsent.add(minion_id)

    def follow(self, job: TrackedJob, watcher: Watcher) -> None:
        """Attach a watcher to a job that is already running."""
        job.watchers.append(watcher)

    def unfollow(self, jid: str, watcher: Watcher) -> None:
        if (job := self.open.get(jid)) and watcher in job.watchers:
            job.watchers.remove(watcher)
            self._advance(job)

    # Batches

    def halt(self, job: TrackedJob, reason: str) -> None:
        """Start no further batch of a job."""
        if job.batches:
            job.batches.halt(reason)
            self._advance(job)

    def resume(self, job: TrackedJob) -> None:
        if job.batches:
            job.batches.is_paused = False
            self._advance(job)

    def _advance(self, job: TrackedJob) -> None:
        """Begin the next batch if it is due, or end the targets that will never have one."""
        if not (batches := job.batches) or not batches.queued:
            return
        if batches.halted_by:
            self._give_up(job, self._own(batches.queued), "killed", NOT_STARTED.format(reason=batches.halted_by))
        elif batches.pacing.master and self._has_lost_caller(job, batches.pacing.master):
            self.halt(job, "its caller stopped it or went away")
        elif (job.caller or not batches.pacing.master) and (chosen := batches.take_next(len(job.waiting))):
            self._beginning.add(task := asyncio.create_task(self._begin_batch(job, chosen)))
            task.add_done_callback(self._beginning.discard)
            if job.caller:
                job.caller.started(job.jid, chosen)

    def _has_lost_caller(self, job: TrackedJob, master: str) -> bool:
        return job.caller is None or job.caller.has_left

    async def _begin_batch(self, job: TrackedJob, minion_ids: list[str]) -> None:
        if job.caller:  # No other master sends it to them, so this is final.
            self._give_up(job, self._absent(minion_ids), "offline", _NOT_CONNECTED)
        try:
            if due := [each for each in minion_ids if each in job.waiting]:
                self._deliver(job, await self._store.change(self._mark_sent, job.jid, due))
        except StoreError as error:
            self.halt(job, reason := f"the store cannot be written. {error.message}")
            unbegun = [each for each in due if job.waiting.get(each) is False]
            self._give_up(job, unbegun, "killed", NOT_STARTED.format(reason=reason))

    def _mark_sent(self, connection: Connection, jid: str, minion_ids: list[str]) -> list[str]:
        return stored.mark_sent(connection, jid, minion_ids)

    def _move_on(self, job: TrackedJob, batches: Batches, ended: ResultRow) -> None:
        if job.is_queued(ended.minion_id):
            del batches.queued[ended.minion_id]
            return
        batches.note(ended.state)
        if batches.pacing.wait and not batches.is_paused:
            batches.is_paused = True
            asyncio.get_running_loop().call_later(batches.pacing.wait, self.resume, job)
        self._advance(job)

    # News from minions

    def acknowledge(self, minion_id: str, jid: str) -> None:
        job = self.open.get(jid)
        if job and job.waiting.get(minion_id) is False:
            self._begin(job, minion_id)

    def _begin(self, job: TrackedJob, minion_id: str) -> None:
        job.waiting[minion_id] = True
        self._store.put(schema.results, ResultRow.unfinished(job.jid, minion_id, "running")._asdict())
        self.relay(minion_id, job.jid, [])

    def relay(self, minion_id: str, jid: str, events: list[Any]) -> None:
        job = self.open.get(jid)
        if job and minion_id in job.waiting:
            begun = [event for event in events if isinstance(event, list) and event[:1] == ["state_started"]]
            if begun and len(pack(begun[-1])) < 4096:
                job.positions[minion_id] = begun[-1:]
            for watcher in job.watchers:
                watcher.progress(jid, minion_id, events)

    def reconcile(self, minion_id: str, known: Iterable[str] | None) -> None:
        """A minion has logged in, and `known` are the jobs that it is running or has yet to return.

        A Salt minion does not say. What it was sent before is left to end, or to time out.
        """
        known = None if known is None else set(known)
        for job in [job for job in self.open.values() if minion_id in job.waiting]:
            job.unsent.discard(minion_id)
            is_running = job.waiting[minion_id] if known is None else job.jid in known
            if is_running:
                self.acknowledge(minion_id, job.jid)
            elif job.is_queued(minion_id):
                continue
            elif job.waiting[minion_id]:
                self._give_up(job, [minion_id], "crashed", _CRASHED)
            elif not job.batches and abs(time.time() - job.row.created) > RESEND_SECONDS:
                self._give_up(job, [minion_id], "timed out", _NO_RESPONSE.format(jid=job.jid))
            else:
                self._presence.links[minion_id].deliver(job)

    def refuse(self, jid: str, minion_id: str, reason: str) -> None:
        """End a job as failed on a minion that cannot be sent it."""
        if (job := self.open.get(jid)) and minion_id in job.waiting:
            row, value = job.unanswered(minion_id, "failed", reason), Value(pack(reason))
            self.end(job, row._replace(outputter=None), value, value)

    def revoke(self, minion_ids: list[str]) -> None:
        for job in list(self.open.values()):
            self._give_up(job, minion_ids, "offline", _NO_KEY)

    def end(self, job: TrackedJob, row: ResultRow, kept: Value, real: Value) -> None:
        """Store how a target ended. `real` may hold secrets that `kept` does not."""
        self._store.put(schema.results, row._asdict())
        if self.on_ended:
            self.on_ended(row.state, time.time() - job.row.created)
        self._settle(job, row, kept, real)

    def _settle(self, job: TrackedJob, row: ResultRow, kept: Value, real: Value) -> None:
        if job.waiting.pop(row.minion_id, None) is not None:
            for watcher in job.watchers:
                value = real if watcher.gets_secrets else kept
                if value is not kept:
                    watcher.name_secrets(real, kept)
                watcher.ended(job.jid, row.minion_id, row.state, row.retcode, row.outputter, value, row.summary)
            if job.batches:
                self._move_on(job, job.batches, row)
            self._close_if_finished(job)

    # Targets that never answer

    def _end_overdue(self, minion_ids: set[str]) -> None:
        for job in list(self.open.values()):
            self._give_up(job, sorted(job.unsent & minion_ids), "offline", _NOT_CONNECTED)

    def _watch_over(self, job: TrackedJob, quiet: float, grace: float) -> None:
        """A job may run for as long as it likes, while its minion answers when asked whether it is alive."""
        loop, links = asyncio.get_running_loop(), self._presence.links

        def ask() -> None:
            sent = [each for each in job.waiting if not job.is_queued(each)]
            for minion_id in sent:
                if link := links.get(minion_id):
                    link.ask_about(job.jid)
            job.timer = loop.call_later(grace, judge, sent, time.monotonic())

        def judge(sent: list[str], asked: float) -> None:
            job.timer = loop.call_later(quiet, ask)
            silent = self._own(e for e in sent if e not in links or links[e].last_heard_of(job.jid) < asked)
            self._give_up(job, silent, "timed out", _NO_RESPONSE.format(jid=job.jid))
            self._advance(job)

        job.timer = loop.call_later(quiet, ask)

    def _own(self, minion_ids: Iterable[str]) -> list[str]:
        """Those that this master may give up on."""
        return list(minion_ids)

    def _give_up(self, job: TrackedJob, minion_ids: Sequence[str], state: str, reason: str) -> None:
        if not (minion_ids := [each for each in minion_ids if each in job.waiting]):
            return
        value = Value(pack(reason))
        for minion_id in minion_ids:
            self.end(job, job.unanswered(minion_id, state, reason), value, value)
        lost = {"jid": job.jid, "state": state, "minions": minion_ids, "user": job.record.get("user")}
        self._events.publish(f"natron/job/{job.jid}/lost", lost)

    def _close_if_finished(self, job: TrackedJob) -> None:
        if not job.waiting and self.open.pop(job.jid, None) is not None:
            if job.timer:
                job.timer.cancel()
                job.timer = None
            self._store.put(schema.jobs, job.row._replace(is_open=False, request=pack(job.record))._asdict())
