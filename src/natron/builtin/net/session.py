"""Reaches a job's device, and puts the answers of a NAPALM driver in Salt's envelope."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from natron.devices.device import Device
from natron.devices.driver import method_of
from natron.devices.faults import DeviceError
from natron.devices.napalm import NapalmDriver
from natron.devices.settings import passwords_in
from natron.logs import mask_in_logs
from natron.sdk import CommandError, Context, ReadContext
from natron.sdk.context import with_full_context
from natron.sdk.keywords import setting

Answer = dict[str, Any]


def device_of(ctx: Context) -> Device:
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


def napalm_device(ctx: Context) -> Device:
    own = ctx.device
    if own and (not own.settings or own.settings.proxytype == "napalm" or own.state == "misconfigured"):
        return own
    if isinstance(settings := setting(ctx, "napalm"), dict):
        return other_device(ctx, "napalm", settings)
    raise CommandError(f"{ctx.opts['id']} is not a NAPALM proxy, and has no 'napalm' mapping in its pillar or config")


@with_full_context
def napalm_driver(ctx: Context) -> NapalmDriver:
    driver = napalm_device(ctx).driver(ctx)
    if not isinstance(driver, NapalmDriver):
        raise CommandError("A module in salt://_proxy replaces the napalm proxy type", hint="Call it through __proxy__")
    return driver


@with_full_context
def ask(ctx: Context, method: str, /, *args: Any, **kwargs: Any) -> Any:
    """Call a method of the NAPALM driver. Keywords that are None are left to their defaults."""
    given = {key: value for key, value in kwargs.items() if value is not None}
    return napalm_device(ctx).call(ctx, method, lambda connection: method_of(connection, method)(*args, **given))


@with_full_context
def on_platform(ctx: Context, step: str, /, *args: Any) -> Any:
    """Call a method of the driver's `Platform`."""
    method = getattr(napalm_driver(ctx).platform, step)
    return napalm_device(ctx).call(ctx, step, lambda connection: method(connection, *args))


def enveloped(work: Callable[[], Any]) -> Answer:
    try:
        return {"out": work(), "result": True, "comment": ""}
    except DeviceError as error:
        return {"out": {}, "result": False, "comment": str(error)}


def answer(ctx: Context, method: str, /, *args: Any, **kwargs: Any) -> Answer:
    return enveloped(lambda: ask(ctx, method, *args, **kwargs))


def configuration(ctx: ReadContext, source: str) -> str:
    return ask(ctx, "get_config", retrieve=source)[source]
