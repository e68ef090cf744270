"""What a supervisor has its device's threads do."""

from __future__ import annotations

import contextlib

from natron.devices import timed
from natron.devices.faults import DeviceError
from natron.sdk.context import Context


def prepare(ctx: Context) -> None:
    """Fetch users' modules, among which may be the device's own proxy module."""
    ctx.call("saltutil.sync_all", refresh=False)
    with contextlib.suppress(DeviceError):
        ctx.device.driver(ctx)


def tend(ctx: Context) -> None:
    ctx.device.tend(ctx)
    if timed.next_due(ctx.opts):
        from natron.builtin.net.timers import run_due

        run_due(ctx)


def retire(ctx: Context) -> None:
    ctx.device.retire(ctx)
