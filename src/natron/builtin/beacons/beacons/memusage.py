"""Memory in use."""

from __future__ import annotations

from typing import Any

from natron.builtin.beacons.offering import Event, number, offer, only
from natron.sdk import Context


def _read(given: dict[str, Any]) -> float:
    only(given, "percent")
    return number(given.get("percent"), "percent")


@offer("memusage", _read)
def poll(ctx: Context, threshold: float) -> list[Event]:
    """Report the share of memory in use while it is at least `percent`."""
    import psutil

    used = psutil.virtual_memory().percent
    return [{"memusage": used}] if used >= threshold else []
