"""Takes each job from its order to a return with a named ending, and never runs one twice."""

from __future__ import annotations

import asyncio
import contextlib
import io
import logging
import os
import signal
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import msgspec

from natron.config import Config
from natron.data.secrets import Secrets
from natron.errors import ArgumentError
from natron.minion.delivery import ReturnSender
from natron.minion.interrupted import StateProgress
from natron.minion.snapshot import Snapshot
from natron.minion.spool import Spool, Start
from natron.minion.uplink import Uplink
from natron.minion.work import ReportProgress
from natron.minion.worker import run_order
from natron.minion.workers import WorkerLost, Workers
from natron.node.node import Outcome
from natron.node.returns import Heading, Return, as_return
from natron.ports import Operation
from natron.wire.control import SignalJob
from natron.wire.fleet import salt_arguments
from natron.wire.jobs import Ending, JobProgress, JobStarted, Order
from natron.wire.summary import KINDS

log = logging.getLogger(__name__)

MAX_PROCESSES = 256
"""Jobs that run at once, unless `process_count_max` says otherwise. The rest queue."""
MAX_ACTIVE = 2000
_REMEMBERED = 512
_ORPHAN_POLL = 0.2
_NEVER_QUEUED = {f"saltutil.{name}" for name in ("running", "find_job", "kill_job", "term_job", "kill_all_jobs")}


class Active:
    """A job that has not ended."""

    def __init__(self, order: Order, own: bool) -> None:
        self.order = order
        self.own = own
        self.token: int | None = None
        self.orphan_pid: int | None = None
        self.killed_by: int | None = None
        self.killed_for = ""
        """The user who asked for that."""
        self.states = StateProgress() if KINDS.get(order.fun) == "states" else None
        self.task: asyncio.Task[Return]


class Jobs:
    def __init__(self, opts: Config, snapshot: Snapshot, workers: Workers, uplink: Uplink | None) -> None:
        self.active: dict[str, Active] = {}
        self.on_cut_short: list[Callable[[Order, Outcome], None]] = []
        self._opts = opts
        self._snapshot = snapshot
        self._workers = workers
        self._uplink = uplink
        self._spool = Spool(opts.paths)
        self._sender = ReturnSender(uplink, self._spool) if uplink else None
        self._recent: OrderedDict[str, None] = OrderedDict()
        limit = int(opts.process_count_max or 0)
        self._slots = asyncio.Semaphore(limit if limit > 0 else MAX_PROCESSES)

    def known(self) -> list[str]:
        """The jobs whose returns the master can still expect."""
        return [*self.active, *(self._sender.waiting if self._sender else ())]

    def recover(self) -> None:
        """Take over what an earlier daemon left: returns to deliver, workers still running, jobs cut short."""
        for jid in self._spool.jids():
            start = self._spool.start_of(jid) or Start(Order(jid, "The job"), False, 0)
            job = self.active[jid] = Active(start.order, start.own)
            job.orphan_pid = start.pid
            job.task = asyncio.create_task(self._adopt(job))

    def accept(self, order: Order) -> None:
        """Take a job from the master."""
        if order.jid in self.active or order.jid in self._recent:
            return
        if self._sender and order.jid in self._sender.waiting:
            return
        self._recent[order.jid] = None
        if len(self._recent) > _REMEMBERED:
            self._recent.popitem(last=False)
        if self._snapshot.runs_inline(order.fun) and not order.returner and not self._opts.get("return"):
            self._answer(order, run_order(self._snapshot.inline_node(), order))
        elif len(self.active) >= MAX_ACTIVE and order.fun not in _NEVER_QUEUED:
            self._answer(order, Outcome(f"Not run: this minion already has {MAX_ACTIVE} jobs running or queued", 1))
        else:
            self.tell_master(JobStarted(order.jid))
            self.start(order, own=False)

    def start(self, order: Order, *, own: bool = True, report: bool = True) -> asyncio.Task[Return]:
        """Run a job in a worker. `own` marks one that the master did not send; `report` sends the master its return."""
        if own:  # A scheduled job's arguments may come from the pillar.
            order.secrets = self._snapshot.secrets.found_in([order.args, order.kwargs, order.metadata])
        job = self.active[order.jid] = Active(order, own)
        job.task = asyncio.create_task(self._run(job, report))
        return job.task

    def tell_master(self, notice: Operation[None]) -> None:
        if self._uplink:
            self._uplink.notify(notice)

    # Control operations

    def running(self) -> list[dict[str, Any]]:
        return [self._describe(job) for job in self.active.values()]

    def signal(self, request: SignalJob) -> bool:
        if not (job := self.active.get(request.jid)):
            return False
        job.killed_for = request.user
        return self._signal(job, request.signal)

    def progress(self, report: ReportProgress) -> None:
        if (job := self.active.get(report.jid)) and job.states:
            job.states.hear(report.events)
        if job and not job.own:
            self.tell_master(JobProgress(report.jid, report.events))

    def _signal(self, job: Active, number: int) -> bool:
        if number not in signal.valid_signals():
            raise ArgumentError(f"{number} is not a signal")
        if number in (signal.SIGTERM, signal.SIGKILL, signal.SIGINT):
            job.killed_by = number
        if job.token:
            self._workers.executor.signal(job.token, number)
        elif job.orphan_pid and self._spool.is_alive(job.order.jid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(job.orphan_pid, number)
        return True

    async def _run(self, job: Active, report: bool) -> Return:
        await self._snapshot.wait_until_current(job.own)
        async with contextlib.nullcontext() if job.order.fun in _NEVER_QUEUED else self._slots:
            work = self._workers.new_work(order=job.order, own=job.own)
            job.token = work.token
            in_memory, cause = None, "Its return went missing from the spool"
            try:
                if not job.killed_by:
                    in_memory = await self._workers.run(work)
            except WorkerLost as error:
                cause = error.message
        has_backlog = self._sender and self._sender.waiting  # It waits on disk, however long it grows.
        returned = self._spool.load(job.order.jid) if has_backlog or not in_memory else None
        if in_memory and not returned:
            heading, body = in_memory
            returned = Return(msgspec.convert(heading, Heading), lambda: io.BytesIO(body))
        return self._end(job, returned or self._cut_short(job, cause), report)

    async def _adopt(self, job: Active) -> Return:
        jid = job.order.jid
        while not (returned := self._spool.load(jid)) and self._spool.is_alive(jid):
            await asyncio.sleep(_ORPHAN_POLL)
        returned = returned or self._spool.load(jid) or self._cut_short(job, "The minion stopped while it was running")
        return self._end(job, returned, report=True)

    def _cut_short(self, job: Active, cause: str) -> Return:
        ending: Ending = "killed" if job.killed_by else "crashed"
        message = f"{job.order.fun} was killed by signal {job.killed_by}"
        message += f", at the request of {job.killed_for}" if job.killed_for else ""
        if not job.killed_by:
            if kept := self._spool.set_aside(job.order.jid):
                cause = f"Its return is damaged or incomplete, and is set aside as {kept}"
            message = f"{job.order.fun} crashed and will not be run again. {cause}"
            log.error("Job %s: %s", job.order.jid, message)
        outcome = Outcome(message, 1)
        if job.states and (results := job.states.as_results(self._opts, job.order.jid, message)):
            outcome = Outcome(self._snapshot.secrets.redact(results), 1, "highstate")
        for listener in self.on_cut_short:
            listener(job.order, outcome)
        returned = as_return(job.order, outcome, own=job.own, ending=ending)
        with contextlib.suppress(OSError):
            self._spool.save(returned)
        return returned

    def _end(self, job: Active, returned: Return, report: bool) -> Return:
        del self.active[job.order.jid]
        if report and self._sender:
            self._sender.send(returned, spooled=True)
        else:
            self._spool.forget(job.order.jid)
        return returned

    def _answer(self, order: Order, outcome: Outcome) -> None:
        if self._sender:
            self._sender.send(as_return(order, outcome, own=False), spooled=False)

    def _describe(self, job: Active) -> dict[str, Any]:
        order = job.order.masked(Secrets())
        described = {
            "jid": order.jid,
            "fun": order.fun,
            "arg": salt_arguments(order.args, order.kwargs),
            "pid": job.orphan_pid or (job.token and self._workers.executor.pid(job.token)),
            "tgt": order.tgt,
            "tgt_type": order.tgt_type,
            "ret": order.returner,
            "user": order.user,
        }
        return self._snapshot.secrets.redact(described | ({"metadata": order.metadata} if order.metadata else {}))
