"""What runs beside an agent's jobs."""

from __future__ import annotations

from natron.minion import beacons, drift, engines, mine, returners, schedule
from natron.minion.agent import Agent


def attach_services(agent: Agent) -> None:
    """Call this once, inside the event loop, before the agent starts."""
    for service in (mine, engines, returners, schedule, beacons, drift):
        service.attach(agent)
