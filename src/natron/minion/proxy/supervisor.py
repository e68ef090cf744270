"""Looks after one device: follows its pillar, keeps its session up, and reports what becomes of it."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import random
import time
from collections.abc import Callable, Hashable
from typing import Any

from natron.config import Config
from natron.devices import timed
from natron.devices.device import Device
from natron.devices.logins import LoginGate
from natron.errors import NatronError
from natron.grains.static import grains_files
from natron.grains.watch import file_version
from natron.logs import mask_in_logs
from natron.minion.agent import Agent
from natron.minion.proxy import tasks
from natron.minion.proxy.threads import Threads
from natron.minion.services import attach_services
from natron.node.device import follow_pillar
from natron.sdk.context import Context
from natron.wire.child import Task
from natron.wire.control import WakeDevice
from natron.wire.from_minion import SendEvent

log = logging.getLogger(__name__)

_TASK_DEADLINE = 3600.0
"""Each step of a task has its own deadline. This one also allows for a long queue of logins."""
_LOGOUT_WAIT = 3.0
_TROUBLES = ("down", "refused", "misconfigured")
_SHORTEST_GAP = 1.0
"""Between rounds, so that a device which drops every session is not logged in to without pause."""


class Supervisor:
    def __init__(self, opts: Config, gate: LoginGate) -> None:
        self.device = Device(opts, gate)
        threads = Threads(opts, self.device, lambda op, params: self.agent.operate(op, params))
        self.agent: Agent = Agent(opts, threads, self._fingerprint)
        self._opts = opts
        self._configured = opts.copy()
        self._due = asyncio.Event()
        self._changed = asyncio.Event()
        self._has_facts = asyncio.Event()
        self._tended: Any = None
        self._published = (self.device.grains(), False)

    async def start(self) -> None:
        agent, loop = self.agent, asyncio.get_running_loop()
        await agent.listen()

        def on_change() -> None:
            with contextlib.suppress(RuntimeError):
                loop.call_soon_threadsafe(self._notice_change)

        self.device.on_change = on_change
        agent.serve(WakeDevice.to(lambda _: self._due.set()))
        agent.snapshot.device = self.device
        agent.snapshot.gates.append(self._has_facts)
        agent.snapshot.on_pillar.append(self._follow_pillar)
        agent.snapshot.on_modules.append(self._follow_modules)
        attach_services(agent)
        await agent.start()
        agent.spawn(self._tend())
        agent.spawn(self._report())

    async def stop(self) -> None:
        self.agent.stop()
        if self.agent.control:
            with contextlib.suppress(NatronError):
                await self.agent.workers.call(Task.of(tasks.retire), deadline=_LOGOUT_WAIT)

    def _fingerprint(self) -> Hashable:
        return tuple(map(file_version, grains_files(self._opts)))

    def _follow_pillar(self) -> None:
        snapshot = self.agent.snapshot
        assert snapshot.pillar
        follow_pillar(self.device, self._opts, self._configured, snapshot.pillar)
        snapshot.secrets.add(*snapshot.pillar.secrets)
        mask_in_logs(snapshot.pillar.secrets)
        if self.device.settings is not self._tended or not self.device.settings:
            self._due.set()

    def _follow_modules(self) -> None:
        """The `_proxy` module that was missing may have arrived."""
        if self.device.state == "misconfigured":
            self.device.allow_login()
            self._due.set()

    def _notice_change(self) -> None:
        self._changed.set()
        settings = self.device.settings
        if self.device.state == "down" or (self.device.state == "idle" and settings and settings.always_alive):
            self._due.set()

    async def _tend(self) -> None:
        await self._due.wait()
        await self._run(tasks.prepare)
        if self.device.facts is not None:
            await self._follow_facts()
            self._has_facts.set()
        while True:
            self._due.clear()
            self._tended = self.device.settings
            await self._run(tasks.tend)
            await self._follow_facts()
            self._has_facts.set()
            await asyncio.sleep(_SHORTEST_GAP)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._due.wait(), self._time_to_next_round())

    def _time_to_next_round(self) -> float | None:
        device, waits = self.device, []
        if device.state == "down" and device.retry_at:
            waits.append(device.retry_at - time.monotonic())
        elif device.state == "up" and self._opts.proxy_keep_alive:
            waits.append(60 * self._opts.proxy_keep_alive_interval * random.uniform(0.8, 1))
        if device.state in ("up", "idle") and (due := timed.next_due(self._opts)):
            waits.append(due - time.time())
        return max(min(waits), 0) if waits else None

    async def _run(self, task: Callable[[Context], None]) -> None:
        try:
            await self.agent.workers.call(Task.of(task), deadline=_TASK_DEADLINE)
        except NatronError as error:
            log.error("Cannot %s %s: %s", task.__name__, self._opts.id, error)

    async def _follow_facts(self) -> None:
        """The pillar is rendered again when the facts are new, since it may depend on them."""
        snapshot, before = self.agent.snapshot, self.agent.snapshot.grains
        # Users' grains can ask the device once it has been logged in to.
        if (known := (self.device.grains(), self.device.has_logged_in or self._published[1])) == self._published:
            return
        self._published = known
        try:
            await snapshot.refresh_grains()
            if snapshot.grains != before:
                await snapshot.refresh_pillar()
        except NatronError as error:
            log.error("Cannot refresh the grains of %s: %s", self._opts.id, error)

    async def _report(self) -> None:
        """One log line and one event as trouble starts, and one of each as it ends."""
        name, reported = self._opts.id, None
        while True:
            await self._changed.wait()
            self._changed.clear()
            state, error = self.device.state, self.device.error
            news = (state, None if state == "down" else error) if state in _TROUBLES else None
            if state == "connecting":
                reported = reported and ("connecting", None)
            elif news and news != reported:
                log.error("Device %s is %s: %s", name, state, error)
                reported = news
                await self._announce(state)
            elif reported and self.device.has_logged_in and not news:
                log.warning("Device %s is up again", name)
                reported = None
                self._due.set()
                await self._announce("up")

    async def _announce(self, state: str) -> None:
        if uplink := self.agent.uplink:
            event = SendEvent(f"natron/device/{self._opts.id}/{state}", self.device.status())
            try:
                await uplink.ask(event, _TASK_DEADLINE)
            except NatronError as error:
                log.warning("Cannot tell the master that %s is %s: %s", self._opts.id, state, error)
