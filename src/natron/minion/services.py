"""What runs beside an agent's jobs."""

from __future__ import annotations

from collections.abc import Callable

from natron.minion import beacons, drift, engines, mine, returners, schedule
from natron.minion.agent import Agent

SERVICES: list[Callable[[Agent], None]] = [
    mine.attach,
    engines.attach,
    returners.attach,
    schedule.attach,
    beacons.attach,
    drift.attach,
]
"""Each is called once, inside the event loop, before the agent starts."""


def attach_services(agent: Agent) -> None:
    for attach in SERVICES:
        attach(agent)
