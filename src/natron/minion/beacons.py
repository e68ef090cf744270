"""Keeps a worker polling the minion's beacons, and carries their events to the master."""

from __future__ import annotations

import asyncio
import logging
import os

from natron.builtin.beacons.settings import Beacon, BeaconTable
from natron.data.backoff import Backoff
from natron.errors import NatronError
from natron.minion import tasks
from natron.minion.agent import Agent
from natron.minion.events import EventQueue
from natron.wire.child import Task
from natron.wire.control import (
    AwaitBeaconNews,
    BeaconNews,
    GetBeaconFaults,
    ReloadBeacons,
    ReportBeacon,
    SendBeaconEvents,
)

log = logging.getLogger(__name__)

_LONGEST_PAUSE = 60


def attach(agent: Agent) -> None:
    beacons = _Beacons(agent)
    agent.snapshot.on_pillar.append(beacons.reload)
    agent.snapshot.on_stand_in.append(beacons.reload)
    agent.snapshot.on_modules.append(beacons.reload_modules)
    agent.serve(
        ReloadBeacons.to(lambda _: beacons.reload()),
        AwaitBeaconNews.to(beacons.next_version),
        SendBeaconEvents.to(beacons.send),
        ReportBeacon.to(beacons.report),
        GetBeaconFaults.to(lambda _: beacons.faults),
    )


class _Beacons:
    """With no beacon to run there is no worker and no task."""

    def __init__(self, agent: Agent) -> None:
        self.faults: dict[str, str | None] = {}
        """By each beacon that has been polled."""
        self._agent = agent
        self._table: BeaconTable | None = None
        self._wanted: dict[str, Beacon] = {}
        self._version = self._modules = 0
        self._session: int | None = None
        self._changed = asyncio.Event()
        self._supervisor: asyncio.Task[None] | None = None
        self._events = EventQueue(agent)

    def reload(self) -> None:
        opts, snapshot = self._agent.opts, self._agent.snapshot
        if not (pillar := snapshot.pillar or (opts.beacons_before_connect and snapshot.stand_in)):
            return
        reported, self._table = (
            self._table.faults if self._table else [],
            BeaconTable(opts, pillar.data, pillar.sources),
        )
        if not self._agent.uplink and self._table.active():
            self._table.faults.append("Beacons do not run, since this minion has no master to send events to")
        for fault in self._table.faults:
            if fault not in reported:
                log.error("%s", fault)
        before, self._wanted = self._wanted, {each.name: each for each in self._table.active() if self._agent.uplink}
        self.faults = {name: fault for name, fault in self.faults.items() if before[name] == self._wanted.get(name)}
        self._announce()
        if self._wanted and (not self._supervisor or self._supervisor.done()):
            self._supervisor = self._agent.spawn(self._supervise())

    def reload_modules(self) -> None:
        self._modules += 1
        self._announce()

    # What the worker asks

    async def next_version(self, request: AwaitBeaconNews) -> BeaconNews | None:
        while request.session == self._session and request.after == self._version:
            await self._changed.wait()
        if request.session != self._session or not self._wanted:
            return None
        beacons, snapshot = list(self._wanted.values()), self._agent.snapshot.packed()
        return BeaconNews(beacons=beacons, snapshot=snapshot, version=self._version, modules=self._modules)

    def send(self, request: SendBeaconEvents) -> None:
        for data in request.events:
            self._events.add(f"salt/beacon/{self._agent.opts.id}/{request.name}/{data.pop('tag', '')}", data)

    def report(self, request: ReportBeacon) -> None:
        """One log line and one event as a beacon starts to fail."""
        name, fault = request.name, request.fault
        if not self._table or name not in self._wanted:
            return
        if fault and not self.faults.get(name):
            log.error("%s fails: %s", self._table.about(name), fault)
            self._events.add(f"natron/minion/{self._agent.opts.id}/beacon/{name}/error", {"error": fault})
        self.faults[name] = fault

    def _announce(self) -> None:
        self._version += 1
        changed, self._changed = self._changed, asyncio.Event()
        changed.set()

    async def _supervise(self) -> None:
        backoff = Backoff(1, _LONGEST_PAUSE)
        for gate in self._agent.snapshot.gates:
            await gate.wait()
        while self._wanted:
            try:
                await self._poll()
            except NatronError as error:
                log.error("The beacons have stopped, and will start again: %s", error)
                await asyncio.sleep(backoff.next_pause())
            else:
                backoff.reset()

    async def _poll(self) -> None:
        self._session = int.from_bytes(os.urandom(6))  # The worker of an earlier daemon must not match.
        try:
            await self._agent.workers.keep(Task.of(tasks.watch_beacons, self._session))
        finally:
            self._session = None
            self._announce()
