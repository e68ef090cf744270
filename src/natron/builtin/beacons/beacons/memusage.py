"""Memory in use."""

from __future__ import annotations

from natron.builtin.beacons.offering import Event, offer, percent
from natron.sdk import Context


@offer("memusage", percent)
def poll(ctx: Context, threshold: float) -> list[Event]:
    """Report the share of memory in use while it is at least `percent`."""
    import psutil

    used = psutil.virtual_memory().percent
    return [{"memusage": used}] if used >= threshold else []
