"""Reaches a job's NAPALM device, and puts answers in Salt's envelope."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from natron.builtin.net.functions.device import other_device
from natron.devices.device import Device
from natron.devices.driver import method_of
from natron.devices.faults import DeviceError
from natron.devices.napalm import NapalmDriver
from natron.sdk import CommandError, Context
from natron.sdk.keywords import setting

Answer = dict[str, Any]


def napalm_device(ctx: Context) -> Device:
    own = ctx.device
    if own and (not own.settings or own.settings.proxytype == "napalm" or own.state == "misconfigured"):
        return own
    if isinstance(settings := setting(ctx, "napalm"), dict):
        return other_device(ctx, "napalm", settings)
    raise CommandError(f"{ctx.opts['id']} is not a NAPALM proxy, and has no 'napalm' mapping in its pillar or config")


def napalm_driver(ctx: Context) -> NapalmDriver:
    driver = napalm_device(ctx).driver(ctx)
    if not isinstance(driver, NapalmDriver):
        raise CommandError("A module in salt://_proxy replaces the napalm proxy type", hint="Call it through __proxy__")
    return driver


def ask(ctx: Context, method: str, /, *args: Any, **kwargs: Any) -> Any:
    """Call a method of the NAPALM driver. Keywords that are None are left to their defaults."""
    given = {key: value for key, value in kwargs.items() if value is not None}
    return napalm_device(ctx).call(ctx, method, lambda connection: method_of(connection, method)(*args, **given))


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


def configuration(ctx: Context, source: str) -> str:
    return ask(ctx, "get_config", retrieve=source)[source]
