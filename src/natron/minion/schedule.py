"""Runs a minion's schedule and its start-up states."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Coroutine
from typing import TYPE_CHECKING, Any

from natron.errors import CommandError, ConfigError, NatronError
from natron.minion.agent import Agent
from natron.node.node import new_jid
from natron.node.returns import Return
from natron.schedule.clock import Clock
from natron.schedule.timetable import Timetable
from natron.wire.control import FireScheduledJob, GetNextFiring, ReloadSchedule
from natron.wire.jobs import Order

if TYPE_CHECKING:
    from natron.schedule.entries import ScheduledJob

log = logging.getLogger(__name__)


def attach(agent: Agent) -> None:
    scheduler = _Scheduler(agent, _startup_call(agent))
    agent.snapshot.on_pillar.append(scheduler.reload)
    agent.snapshot.on_stand_in.append(scheduler.reload)
    agent.serve(
        ReloadSchedule.to(lambda _: scheduler.reload()),
        GetNextFiring.to(lambda job: scheduler.clock.next_firing(job.name)),
        FireScheduledJob.to(lambda job: scheduler.fire(job.name)),
    )


class _Scheduler:
    """It starts with the first pillar or, if the master is down, with that pillar's stand-in."""

    def __init__(self, agent: Agent, startup: tuple[str, list[Any]] | None) -> None:
        self.clock = Clock(agent.opts.paths, self)
        self._agent = agent
        self._startup = startup
        self._table: Timetable | None = None
        try:
            table = Timetable(agent.opts, {}, {})
            table.book.drop_unsaved()
            if table.has_news_to_import:
                table.edit(lambda edits: None)
        except (NatronError, OSError) as error:
            log.error("Cannot import the schedule that Salt saved: %s", error)

    def reload(self) -> None:
        snapshot = self._agent.snapshot
        opts = self._agent.opts
        if not (pillar := snapshot.pillar or (opts.scheduler_before_connect and snapshot.stand_in)):
            return
        is_first, self._table = not self._table, Timetable(opts, pillar.data, snapshot.grains, pillar.sources)
        self.clock.follow(self._table)
        if is_first:
            self._begin()
        if self._startup and snapshot.pillar:
            self._agent.jobs.start(Order(new_jid(), *self._startup, {"queue": True}, user="startup_states"))
            self._startup = None

    def fire(self, name: str) -> str | None:
        if not self._table or name not in self._table.jobs:
            raise CommandError(f"The running minion has no job {name}", hint="Restart it, or refresh its pillar")
        return self.clock.fire(self._table.jobs[name], "It was asked for with schedule.run_job")

    def _begin(self) -> None:
        for jid, adopted in self._agent.jobs.active.items():
            if adopted.own and (name := adopted.order.metadata.get("schedule")):
                self.spawn(self.clock.note_ending(name, jid, _ending(adopted.task)))
        self.spawn(self.clock.run())

    # The clock's daemon

    def launch(self, job: ScheduledJob) -> tuple[str, Awaitable[str]]:
        order = Order(
            new_jid(), job.function, job.args, job.kwargs, "schedule", returner=job.returner, metadata=job.metadata
        )
        return order.jid, _ending(self._agent.jobs.start(order, report=job.return_job))

    def running(self, name: str) -> int:
        return sum(job.own and job.order.metadata.get("schedule") == name for job in self._agent.jobs.active.values())

    async def claim(self, series: str, due: float, gap: float) -> None:
        return None

    def spawn(self, work: Coroutine[Any, Any, None]) -> object:
        return self._agent.spawn(work)


async def _ending(job: Awaitable[Return]) -> str:
    """Stopping the scheduler must leave the job to finish, and to be adopted by the next daemon."""
    return (await asyncio.shield(job)).heading.ending


def _startup_call(agent: Agent) -> tuple[str, list[Any]] | None:
    opts = agent.opts
    match opts.startup_states:
        case None | "":
            return None
        case "highstate":
            return "state.highstate", []
        case "sls" if opts.sls_list:
            return "state.sls", [opts.sls_list]
        case "top" if opts.top_file:
            return "state.top", [opts.top_file]
        case "sls" | "top" as kind:
            needed = "sls_list" if kind == "sls" else "top_file"
            raise ConfigError(f"'startup_states: {kind}' needs the setting {needed}")
        case other:
            raise ConfigError(f"'startup_states' must be highstate, sls or top, not {other!r}")
