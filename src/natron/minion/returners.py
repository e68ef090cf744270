"""Has a minion's workers send what its jobs have left in the returners' outbox."""

from __future__ import annotations

import logging
from collections.abc import Awaitable
from typing import Any

from natron.builtin.returners.deliver import as_record, queue_for
from natron.builtin.returners.outbox import Parcel, returner_names
from natron.errors import NatronError
from natron.minion import tasks
from natron.minion.agent import Agent
from natron.node.forwarder import FLUSH_DEADLINE, Forwarder
from natron.node.node import Outcome
from natron.node.returns import as_job
from natron.wire.child import Task
from natron.wire.control import GetReturnerFaults, RetryReturners, WakeReturners
from natron.wire.jobs import Order

log = logging.getLogger(__name__)


def attach(agent: Agent) -> None:
    def flush(queue: str) -> Awaitable[Any]:
        return agent.workers.call(Task.of(tasks.flush_outbox, queue), deadline=FLUSH_DEADLINE)

    forwarder = Forwarder(agent.opts.paths, flush, agent.spawn)

    def wake() -> None:
        if agent.snapshot.pillar:  # It may hold the returners' settings.
            forwarder.wake()

    def retry() -> None:
        if agent.snapshot.pillar:
            forwarder.retry_now()

    def report_cut_short(order: Order, outcome: Outcome) -> None:
        """A job that crashed or was killed has no worker left to do this."""
        if names := returner_names(order.returner, agent.opts.get("return")):
            record = as_record(agent.opts, as_job(order), outcome._replace(secrets=tuple(agent.snapshot.secrets)))
            for name in names:
                try:
                    queue_for(agent.opts, name, record).put(Parcel("returns", [record]))
                except (NatronError, OSError) as error:
                    log.error("Cannot hand job %s to the returner %s: %s", order.jid, name, error)
            wake()

    agent.snapshot.on_pillar.append(retry)
    agent.snapshot.on_modules.append(retry)
    agent.jobs.on_cut_short.append(report_cut_short)
    agent.serve(
        WakeReturners.to(lambda _: wake()),
        RetryReturners.to(lambda _: retry()),
        GetReturnerFaults.to(lambda _: forwarder.faults()),
    )
