"""Kernel settings, now and at boot."""

from __future__ import annotations

import os
import re
from typing import Any

from natron.builtin.sysctl.conf import (
    Value,
    config_with,
    is_shown_as,
    read_settings,
    setting_path,
)
from natron.host.assignments import read_assignments
from natron.sdk import AbsPath, ArgumentError, CommandError, Context, Missing, ReadContext, function


def _proc_path(ctx: ReadContext, name: str) -> str | None:
    """Where Linux shows a setting."""
    path = setting_path(name)
    if not re.fullmatch(r"\w[^\s=#]*", name) or ".." in path.split("/"):
        raise ArgumentError(f"{name!r} is not the name of a kernel setting")
    return f"/proc/sys/{path}" if ctx.grains["kernel"] == "Linux" else None


@function("sysctl.default_config", read_only=True)
def default_config(ctx: ReadContext) -> str:
    """The file that settings are kept in. It has Salt's name, so that Salt's settings are adopted."""
    return "/etc/sysctl.d/99-salt.conf" if os.path.isdir("/run/systemd/system") else "/etc/sysctl.conf"


@function("sysctl.get", read_only=True)
def get(ctx: ReadContext, name: str) -> str:
    """A setting's value now."""
    if not (path := _proc_path(ctx, name)):
        return ctx.query(["sysctl", "-n", name]).check(f"read {name}").stdout.strip()
    try:
        with open(path) as file:
            return file.read().strip()
    except FileNotFoundError:
        raise Missing(f"The kernel has no setting {name}", hint="A module may have to be loaded first") from None
    except OSError as error:
        raise CommandError(f"Cannot read {name}: {error.strerror}") from None


@function("sysctl.show", read_only=True)
def show(ctx: Context, config_file: Any = False) -> dict[str, str]:
    """Every setting of the kernel, or those of a file."""
    if config_file:
        read = read_settings if ctx.grains["kernel"] == "Linux" else read_assignments
        return read(ctx.files.read_bytes(default_config(ctx) if config_file is True else str(config_file)))
    listing = ctx.query(["sysctl", "-a" if ctx.grains["kernel"] == "Linux" else "-ae"]).stdout
    return dict(re.findall(r"^([^\s=]+) ?= ?(.*)$", listing, re.MULTILINE))


@function("sysctl.assign")
def assign(ctx: Context, name: str, value: Value) -> dict[str, str]:
    """Change a setting until the next boot.

    Example: natron call sysctl.assign net.ipv4.ip_forward 1
    """
    get(ctx, name)
    if not (path := _proc_path(ctx, name)):
        ctx.run(["sysctl", f"{name}={value}"]).check(f"set {name}")
        return {name: value}
    try:
        with open(path, "w") as file:
            file.write(f"{value}\n")
    except OSError as error:
        raise CommandError(f"The kernel refuses {name} = {value}: {error.strerror}") from None
    return {name: value}


@function("sysctl.persist", exclusive=True)
def persist(ctx: Context, name: str, value: Value, config: AbsPath | None = None) -> str:
    """Change a setting now and at boot. Gives `Updated` or `Already set`."""
    config = config or default_config(ctx)
    if differs := not is_shown_as(value, get(ctx, name)):
        assign(ctx, name, value)
    if data := config_with(ctx, config, name, value):
        os.makedirs(os.path.dirname(config), exist_ok=True)
        ctx.files.write_atomically(config, data, keep_links=True)
    return "Updated" if differs or data else "Already set"
