"""netmiko and SCP with a NAPALM device's login. A driver that works through netmiko lends its own session."""

from __future__ import annotations

import os
from typing import Any

from natron.builtin.net.session import napalm_device, napalm_login, on_terminal
from natron.builtin.net.text import fetch
from natron.data.secrets import MASK
from natron.devices.driver import library
from natron.devices.settings import is_secret
from natron.sdk import ArgumentError, Context, function
from natron.sdk.arguments import as_list


def _with_login(ctx: Context, kwargs: dict[str, Any]) -> dict[str, Any]:
    device = napalm_device(ctx)
    return kwargs if device is ctx.device else napalm_login(ctx, device) | kwargs


@function("napalm.netmiko_args")
def netmiko_args(ctx: Context) -> dict[str, Any]:
    """The device's login as netmiko's arguments. Passwords are masked unless a module or a template asks."""
    login = napalm_login(ctx, napalm_device(ctx))
    return {key: MASK if is_secret(key) and ctx.job.fun == "napalm.netmiko_args" else login[key] for key in login}


@function("napalm.netmiko_fun")
def netmiko_fun(ctx: Context, fun: str, *args: Any, **kwargs: Any) -> Any:
    """Call one of the `netmiko` functions."""
    return ctx.call(f"netmiko.{fun.removeprefix('netmiko.')}", *args, **_with_login(ctx, kwargs))


@function("napalm.netmiko_call")
def netmiko_call(ctx: Context, method: str, *args: Any, **kwargs: Any) -> Any:
    """As `netmiko.call`."""
    return netmiko_fun(ctx, "call", method, *args, **kwargs)


@function("napalm.netmiko_multi_call")
def netmiko_multi_call(ctx: Context, *methods: Any, **kwargs: Any) -> Any:
    """As `netmiko.multi_call`."""
    return netmiko_fun(ctx, "multi_call", *methods, **kwargs)


@function("napalm.netmiko_commands")
def netmiko_commands(ctx: Context, *commands: Any, **kwargs: Any) -> list[Any]:
    """Run commands on the terminal, and give the output of each.

    Example: natron exec core1 napalm.netmiko_commands 'show version' 'show clock'
    """
    with napalm_device(ctx).turn(ctx):
        return [netmiko_fun(ctx, "send_command", command, **kwargs) for command in commands]


@function("napalm.netmiko_config")
def netmiko_config(ctx: Context, *config_commands: Any, **kwargs: Any) -> Any:
    """As `netmiko.send_config`. There is no candidate, and no rollback."""
    return netmiko_fun(ctx, "send_config", **{"config_commands": list(config_commands)} | kwargs)


@function("napalm.netmiko_conn")
def netmiko_conn(ctx: Context, **kwargs: Any) -> Any:
    """As `netmiko.get_connection`."""
    return netmiko_fun(ctx, "get_connection", **kwargs)


def _copy(ctx: Context, direction: str, *arguments: Any) -> bool:
    def copy(line: Any) -> None:
        # Many devices allow one channel to a connection, so netmiko opens another.
        link = library("netmiko").SCPConn(line)
        try:
            getattr(link.scp_client, direction)(*arguments)
        finally:
            link.close()

    on_terminal(ctx, f"scp_{direction}", _with_login(ctx, {}), copy)
    return True


@function("napalm.scp_get")
def scp_get(
    ctx: Context, remote_path: str, local_path: str = "", recursive: bool = False, preserve_times: bool = False
) -> bool:
    """Copy from the device to the proxy's machine."""
    if not os.path.isabs(local_path):
        raise ArgumentError("local_path must be an absolute path")
    return _copy(ctx, "get", remote_path, local_path, recursive, preserve_times)


@function("napalm.scp_put")
def scp_put(
    ctx: Context,
    files: Any,
    remote_path: str = ".",
    recursive: bool = False,
    preserve_times: bool = False,
    saltenv: str | None = None,
) -> bool:
    """Copy a file or URL, or a list of them, to the device."""
    listed = map(str, as_list(files))
    local = [
        ctx.call("cp.cache_file", each, saltenv) or fetch(ctx, each, saltenv) if "://" in each else each
        for each in listed
    ]
    return _copy(ctx, "put", local, remote_path, recursive, preserve_times)
