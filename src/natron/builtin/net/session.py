"""Reaches a job's device, and puts the answers of a NAPALM driver in Salt's envelope."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable
from typing import Any, Literal, cast

from natron.devices.device import Device
from natron.devices.driver import method_of
from natron.devices.faults import DeviceError
from natron.devices.masking import secrets_in
from natron.devices.napalm import NapalmDriver, terminal_of
from natron.devices.netmiko import connection_keys
from natron.devices.settings import passwords_in
from natron.logs import mask_in_logs
from natron.sdk import ArgumentError, CommandError, Context, ReadContext
from natron.sdk.context import with_full_context
from natron.sdk.keywords import setting

Answer = dict[str, Any]
Source = Literal["running", "candidate", "startup"]
_SHOWS_CONFIGURATION = re.compile(r"\s*(sh|dis)\w* +(run|start|conf|cur|tech)", re.IGNORECASE)


def device_of(ctx: Context) -> Device:
    if ctx.device is None:
        raise CommandError(f"{ctx.opts.id} is not a proxy minion, so it has no device")
    return ctx.device


def other_device(ctx: Context, proxytype: str, settings: dict[str, Any]) -> Device:
    """A device that this job reaches by settings of its own, as a server does. A refusal holds for the whole job."""
    key = ("device", proxytype, repr(settings))
    if key not in ctx.memo:
        ctx.secrets.add(*passwords_in(settings))
        mask_in_logs(passwords_in(settings))
        ctx.memo[key] = Device.for_one_job(ctx.opts, settings | {"proxytype": proxytype})
    return ctx.memo[key]


def only_from_code(ctx: Context, *names: str) -> None:
    if ctx.job.fun in names:
        raise CommandError(f"{ctx.job.fun} gives a live connection, so only a module or a template can call it")


def napalm_device(ctx: Context) -> Device:
    own = ctx.device
    if own and (not own.settings or own.settings.proxytype == "napalm" or own.state == "misconfigured"):
        return own
    if isinstance(settings := setting(ctx, "napalm"), dict):
        return other_device(ctx, "napalm", settings)
    raise CommandError(f"{ctx.opts.id} is not a NAPALM proxy, and has no 'napalm' mapping in its pillar or config")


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


def napalm_login(ctx: Context, device: Device) -> dict[str, Any]:
    more_types = setting(ctx, "netmiko_device_type_map") or {}
    return cast(NapalmDriver, device.driver(ctx)).netmiko_arguments(more_types)


def terminal_device(ctx: Context, kwargs: dict[str, Any]) -> Device:
    """Takes the connection arguments out of `kwargs`."""
    proxytype = ctx.device.driver(ctx).settings.proxytype if ctx.device else None
    login = {key: kwargs.pop(key) for key in list(kwargs) if key in connection_keys()}
    if proxytype not in ("netmiko", "napalm"):
        return other_device(ctx, "netmiko", {**(setting(ctx, "netmiko") or {}), **login})
    if login:
        message = f"'{next(iter(login))}' cannot be given here, as {ctx.opts.id} has a session of its own"
        raise ArgumentError(message, hint="Set it in the proxy pillar")
    if proxytype == "netmiko" or ctx.device.call(ctx, "The login", terminal_of):
        return ctx.device
    return other_device(ctx, "netmiko", napalm_login(ctx, ctx.device))


def on_terminal(ctx: Context, what: str, kwargs: dict[str, Any], action: Callable[[Any], Any]) -> Any:
    """`action` gets the netmiko connection, once the connection arguments have been taken out of `kwargs`."""
    patience = kwargs.get("read_timeout")
    extra_time = patience if isinstance(patience, int | float) else 0
    with ctx.device.turn(ctx) if ctx.device else contextlib.nullcontext():
        device = terminal_device(ctx, kwargs)
        return device.call(ctx, what, lambda each: action(terminal_of(each) or each), extra_time=extra_time)


def on_api(ctx: Context, driver: str, what: str, action: Callable[[Any], Any], extra_time: float = 0) -> Any:
    if (name := napalm_driver(ctx).name) != driver:
        raise CommandError(f"{what} is for the {driver} driver, and {ctx.opts.id} uses {name}")

    def use(connection: Any) -> Any:
        if terminal_of(connection):
            raise CommandError(f"{what} needs the device's API, and {ctx.opts.id} is reached by its terminal")
        return action(connection.device)

    return napalm_device(ctx).call(ctx, what, use, extra_time=extra_time)


def with_secrets_noted(ctx: Context, text: str, command: str = "show run") -> str:
    """What a command printed. If that is a configuration, its passwords stay out of the stored job."""
    if _SHOWS_CONFIGURATION.match(command):
        ctx.secrets.add(*secrets_in(str(text)))
    return text
