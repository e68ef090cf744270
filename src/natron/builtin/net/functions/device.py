"""The session of a proxy minion, whatever its type."""

from __future__ import annotations

from typing import Any

from natron.devices.device import Device
from natron.devices.settings import passwords_in
from natron.logs import mask_in_logs
from natron.sdk import CommandError, Context, ReadContext, function


def device_of(ctx: ReadContext) -> Device:
    if ctx.device is None:
        raise CommandError(f"{ctx.opts['id']} is not a proxy minion, so it has no device")
    return ctx.device


def other_device(ctx: Context, proxytype: str, settings: dict[str, Any]) -> Device:
    """A device that this job reaches by settings of its own, as a server does. A refusal holds for the whole job."""
    key = ("device", proxytype, repr(settings))
    if key not in ctx.memo:
        ctx.secrets.add(*passwords_in(settings))
        mask_in_logs(passwords_in(settings))
        ctx.memo[key] = Device.for_one_job(ctx.opts, settings | {"proxytype": proxytype})
    return ctx.memo[key]


def own_proxytype(ctx: Context) -> str | None:
    """None on a server. A proxy whose settings are faulty raises the cause."""
    return ctx.device.driver(ctx).settings.proxytype if ctx.device else None


def only_from_code(ctx: Context, *names: str) -> None:
    if ctx.job.fun in names:
        raise CommandError(f"{ctx.job.fun} gives a live connection, so only a module or a template can call it")


@function("device.status", read_only=True)
def status(ctx: Context) -> dict[str, Any]:
    """The session's state, its last error and its next retry. It answers at once, even while the device hangs.

    Example: natron exec edge1 device.status
    """
    return device_of(ctx).status()


@function("device.retry")
def retry(ctx: Context) -> bool:
    """Log in now, even after a refusal or during a back-off. An open session is closed first."""
    device_of(ctx).reconnect(ctx)
    return True
