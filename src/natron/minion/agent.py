"""One minion identity inside a daemon. A server's daemon has one agent; a proxy has one for each device."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
from collections.abc import Callable, Coroutine, Hashable
from typing import Any

from natron.config import Config
from natron.errors import LinkError, RefusedError
from natron.minion.jobs import Jobs
from natron.minion.snapshot import MASTER_WAIT, Snapshot
from natron.minion.uplink import Uplink
from natron.minion.work import Executor, FinishWork, RelayToMaster, ReportProgress, TakeWork
from natron.minion.workers import Workers
from natron.ports import RefreshGrains, RefreshModules, RefreshPillar, Route
from natron.wire.checking import checked
from natron.wire.connection import Connection, Handler
from natron.wire.control import ListRunningJobs, SignalJob, UpdateEnviron
from natron.wire.from_minion import LogInMinion
from natron.wire.jobs import RunOrder
from natron.wire.local import listen_locally
from natron.wire.masters import is_masterless

log = logging.getLogger(__name__)

_READY_WITHIN = 10
"""Seconds after which a daemon counts as started, though its master has yet to answer."""


class Agent(Handler):
    """Services such as the scheduler add operations with `serve`, and run their loops through `spawn`."""

    def __init__(self, opts: Config, executor: Executor, fingerprint: Callable[[], Hashable] = tuple) -> None:
        self.opts = opts
        self.control: asyncio.AbstractServer | None = None
        self.uplink = None if is_masterless(opts) else Uplink(opts, self)
        self.workers: Workers = Workers(executor, lambda: self.snapshot.packed())
        self.snapshot = Snapshot(opts, self.workers.call, self.uplink, fingerprint)
        self.jobs = Jobs(opts, self.snapshot, self.workers, self.uplink)
        self._routes: dict[str, Route] = {}
        self.serve(
            TakeWork.to(self.workers.take),
            FinishWork.to(self.workers.done),
            ReportProgress.to(self.jobs.progress),
            RelayToMaster.to(self._relay),
            RefreshPillar.to(lambda _: self.snapshot.refresh_pillar()),
            RefreshGrains.to(lambda _: self.snapshot.refresh_grains()),
            RefreshModules.to(lambda _: self.snapshot.refresh_modules()),
            UpdateEnviron.to(self.workers.update_environ),
            ListRunningJobs.to(lambda _: self.jobs.running()),
            SignalJob.to(self.jobs.signal),
        )
        self._tasks: set[asyncio.Task[Any]] = set()
        self._grains_at_login: dict[str, Any] = {}

    async def listen(self) -> None:
        self.control = await listen_locally(self.opts.paths.socket, self)

    async def start(self) -> None:
        self.jobs.recover()
        await self.snapshot.refresh_grains()
        if self.uplink:
            self.spawn(self.uplink.run())
        if not self.uplink or self.opts.file_client == "local":
            self.spawn(self.snapshot.refresh_pillar())
        elif self.opts.role == "minion":  # A device's login is in its pillar.
            self.spawn(self.snapshot.bridge_a_missing_master())

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self.control:
            self.control.close()
            with contextlib.suppress(OSError):
                os.unlink(self.opts.paths.socket)

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Run a coroutine until the agent stops. A bug in it is logged, and harms nothing else."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    def serve(self, *routes: Route) -> None:
        """Add to what workers and local commands may ask of the daemon."""
        self._routes |= {route.kind.op: route for route in routes}

    def operate(self, op: str, params: dict[str, Any]) -> Any:
        if op not in self._routes:
            raise RefusedError(f"The minion has no operation {op}")
        kind, handler = self._routes[op]
        return handler(kind(**params))

    # The uplink's handler

    def login(self) -> LogInMinion:
        self._grains_at_login = self.snapshot.grains
        return LogInMinion(
            self.snapshot.grains_for_master(),
            self.jobs.known(),
            start_event_grains=[str(name) for name in self.opts.start_event_grains],
            has_pillar=None if self.opts.file_client == "local" else self.snapshot.has_good_pillar,
        )

    def logged_in(self) -> None:
        if self.snapshot.grains != self._grains_at_login:
            self.spawn(self.snapshot.send_grains())
        if not self.snapshot.has_good_pillar:
            self.spawn(self.snapshot.refresh_pillar())

    def receive(self, op: str, params: dict[str, Any]) -> None:
        if op == RunOrder.op:
            self.jobs.accept(checked(RunOrder, params).job)
        elif op == RefreshPillar.op:
            self.spawn(self.snapshot.refresh_pillar())
        else:
            raise RefusedError(f"A minion does not take {op} from its master")

    # The control socket's handler. Only the daemon's own user can open that socket.

    def handle(self, connection: Connection, op: str, params: dict[str, Any]) -> Any:
        return self.operate(op, params)

    async def _relay(self, request: RelayToMaster) -> tuple[bool, Any]:
        if not self.uplink:
            return True, "This minion has no master"
        try:
            connection = await self.uplink.connection(MASTER_WAIT)
            return False, await connection.request(request.name, **request.params)
        except LinkError as error:
            return True, error.message

    def _reap(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("A task of minion %s failed: %s", self.opts.id, error, exc_info=error)


async def announce(agents: list[Agent], ready: Callable[[], None]) -> None:
    """Call `ready` once each has tried its master. A script's next step may be to accept its key or send it a job."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_READY_WITHIN):
            for agent in agents:
                if agent.uplink:
                    await agent.uplink.has_tried.wait()
    ready()
