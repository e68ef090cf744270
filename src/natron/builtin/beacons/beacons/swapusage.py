"""Swap space in use."""

from __future__ import annotations

from natron.builtin.beacons.offering import Event, offer, percent
from natron.sdk import Context


@offer("swapusage", percent)
def poll(ctx: Context, threshold: float) -> list[Event]:
    """Report the share of swap space in use while it is at least `percent`."""
    import psutil

    used = psutil.swap_memory().percent
    return [{"swapusage": used}] if used >= threshold else []
