"""The drift watch: keeps a worker looking, reports what it finds, and has it repaired if that is wanted."""

from __future__ import annotations

import asyncio
import logging
import time
from typing import TYPE_CHECKING

from natron.errors import NatronError
from natron.minion.agent import Agent
from natron.minion.events import EventQueue
from natron.node.blackout import obey_blackout
from natron.wire.child import Task
from natron.wire.frames import pack

if TYPE_CHECKING:
    from natron.engine.drift.baseline import Finding

log = logging.getLogger(__name__)

REPAIRS_PER_MINUTE = 5
"""A thing that drifts more often is being fought over with another program, and is only reported."""
_TASKS = "natron.engine.drift.repairing"
_PAUSE_AFTER_FAULT = 10


def attach(agent: Agent) -> None:
    if agent.opts.drift and agent.opts.role == "minion":
        agent.spawn(_Watch(agent).run())


class _Watch:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._events = EventQueue(agent)
        self._repairs: list[tuple[float, str]] = []
        self._looks = pack({})

    async def run(self) -> None:
        known: list[Finding] = []
        while not self._agent.snapshot.grains:
            await asyncio.sleep(0.05)
        while True:
            try:
                task = Task(f"{_TASKS}:watch_for_daemon", [self._looks, known])
                found, self._looks = await self._agent.workers.call(task)
                repaired = await self._answer([each for each in found if each not in known])
                known = [each for each in found if _key(each) not in repaired]
            except NatronError as error:
                log.error("The drift watch has failed, and will start again: %s", error)
                await asyncio.sleep(_PAUSE_AFTER_FAULT)

    async def _answer(self, findings: list[Finding]) -> set[tuple[str, str]]:
        """Report new drift, and give the keys of what was repaired."""
        outcomes = await self._repair(findings) if findings and self._agent.opts.drift == "repair" else []
        # A repair may find more to do in a file than was seen a moment before.
        reports: dict[tuple[str, str], Finding] = {
            _key(each): each | {"repaired": each.get("repaired", False)} for each in (*findings, *outcomes)
        }
        for (name, state), report in reports.items():
            ending = "It was repaired" if report["repaired"] else report.get("reason", "")
            log.warning("%s has drifted in %s (state %s). %s", name, ", ".join(report["differs"]), state, ending)
            self._events.add(f"natron/minion/{self._agent.opts.id}/drift", dict(report))
        return {key for key, report in reports.items() if report["repaired"]}

    async def _repair(self, findings: list[Finding]) -> list[Finding]:
        snapshot, now = self._agent.snapshot, time.monotonic()
        pillar = snapshot.pillar.data if snapshot.pillar else {}
        self._repairs = [(when, name) for when, name in self._repairs if now - when < 60]
        recent = [name for _, name in self._repairs]
        names = list({each["name"] for each in findings if recent.count(each["name"]) < REPAIRS_PER_MINUTE})
        self._repairs += [(now, name) for name in names]
        reason, results = f"It was already repaired {REPAIRS_PER_MINUTE} times in the last minute", []
        try:
            for source in (pillar, snapshot.grains):
                obey_blackout("drift.repair", source)
            if names:
                task = Task(f"{_TASKS}:repair_for_daemon", [self._looks, names, pillar])
                results = await self._agent.workers.call(task)
        except NatronError as error:
            reason, names = error.message, []
        left: list[Finding] = [{**each, "reason": reason} for each in findings if each["name"] not in names]
        return left + results


def _key(finding: Finding) -> tuple[str, str]:
    return finding["name"], finding["state"]
