"""Keeps the master's copy of this minion's mine current."""

from __future__ import annotations

import asyncio
import contextlib
import logging

from natron.errors import NatronError
from natron.minion import tasks
from natron.minion.agent import Agent
from natron.wire.child import Task

log = logging.getLogger(__name__)


def attach(agent: Agent) -> None:
    if agent.uplink and agent.opts.mine_enabled:
        pillar_changed = asyncio.Event()
        agent.snapshot.on_pillar.append(pillar_changed.set)
        agent.spawn(_update_regularly(agent, pillar_changed))


async def _update_regularly(agent: Agent, pillar_changed: asyncio.Event) -> None:
    """Update once the pillar is known, when it brings other `mine_functions`, and every `mine_interval` minutes."""
    sent: object = None
    while True:
        pillar = agent.snapshot.pillar.data if agent.snapshot.pillar else {}
        minutes = pillar.get("mine_interval") or agent.opts.mine_interval or 60
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(pillar_changed.wait(), 60 * minutes if isinstance(minutes, int | float) else 3600)
        is_due = not pillar_changed.is_set()
        pillar_changed.clear()
        if not agent.snapshot.pillar:
            continue
        sources = (agent.opts, agent.snapshot.grains, agent.snapshot.pillar.data)
        wanted = [source.get("mine_functions") for source in sources]
        if any(wanted) and (is_due or wanted != sent):
            try:
                await agent.workers.call(Task.of(tasks.update_mine))
                sent = wanted
            except NatronError as error:
                log.error("Cannot update the mine: %s", error)
