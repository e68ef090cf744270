"""The NAPALM driver itself, and the libraries under it."""

from __future__ import annotations

from typing import Any

from natron.builtin.net.session import Answer, answer, enveloped, napalm_device, napalm_driver
from natron.builtin.net.text import read
from natron.sdk import ArgumentError, Context, function
from natron.sdk.keywords import setting

_RPC = {"junos": "napalm.junos_rpc", "eos": "napalm.pyeapi_run_commands", "nxos": "napalm.nxos_api_rpc"}


@function("napalm.alive", read_only=True)
def alive(ctx: Context) -> Answer:
    """Whether the session answers."""
    return enveloped(lambda: {"is_alive": napalm_device(ctx).ping(ctx)})


@function("napalm.reconnect")
def reconnect(ctx: Context, force: bool = False) -> Answer:
    """Log in again if the session is gone, even after a refusal. `force` also replaces one that works."""
    device = napalm_device(ctx)
    if not force and device.has_session and alive(ctx)["out"].get("is_alive"):
        return {"out": None, "result": True, "comment": "Already alive."}
    done = enveloped(lambda: device.reconnect(ctx))
    return done | {"comment": done["comment"] or "Connection restarted!"}


@function("napalm.call")
def call(ctx: Context, method: str, *args: Any, **kwargs: Any) -> Answer:
    """Call any method of the driver.

    Example: natron exec core1 napalm.call get_vlans
    """
    try:
        return answer(ctx, method, *args, **kwargs)
    except ArgumentError as error:
        return {"out": {}, "result": False, "comment": str(error)}


@function("napalm.compliance_report")
def compliance_report(
    ctx: Context, filepath: str | None = None, string: Any = None, renderer: str = "jinja|yaml", **kwargs: Any
) -> Answer:
    """Compare the driver's getters with a NAPALM validation file, or its text. Further keywords are its variables."""
    checks = read(ctx, filepath, None) if filepath else string
    if isinstance(checks, str):
        source = filepath or "<string>"
        checks = ctx.renderer.render_text(checks, source=source, default=renderer, variables=kwargs).data
    if not isinstance(checks, list) or not all(isinstance(check, dict) for check in checks):
        raise ArgumentError("A validation is a list of getters, each with what it should give")
    return answer(ctx, "compliance_report", validation_source=checks)


@function("napalm.rpc")
def rpc(ctx: Context, command: str, **kwargs: Any) -> Any:
    """Run a command through the platform's own API, or its terminal. `napalm_rpc_map` can name another function."""
    functions = _RPC | (setting(ctx, "napalm_rpc_map") or {})
    return ctx.call(functions.get(napalm_driver(ctx).name, "napalm.netmiko_commands"), command, **kwargs)
