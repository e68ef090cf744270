"""Kernel settings, now and at boot."""

from __future__ import annotations

import os
import re
from typing import Annotated, Any

from natron.builtin.sysctl import conf as sysctlconf
from natron.host.assignments import one_line, read_assignments, with_assignment
from natron.sdk import AbsPath, ArgumentError, CommandError, Context, Missing, ReadContext, function
from natron.sdk.arguments import as_text


def _as_value(value: Any) -> str:
    return " ".join(one_line("A kernel setting", as_text(int(value) if isinstance(value, bool) else value)).split())


Value = Annotated[str, _as_value]


def _proc_path(ctx: ReadContext, name: str) -> str | None:
    """Where Linux shows a setting."""
    path = sysctlconf.setting_path(name)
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
        read = sysctlconf.read_settings if ctx.grains["kernel"] == "Linux" else read_assignments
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


def with_setting(ctx: ReadContext, config: str, name: str, value: str) -> bytes | None:
    """The file with the setting, or None if it has it."""
    data = ctx.files.read_bytes(config)
    if ctx.grains["kernel"] == "Linux":
        return sysctlconf.with_setting(data, name, value)
    if read_assignments(data).get(name) == value:
        return None
    return with_assignment(data, name, f'"{value}"' if " " in value else value)


def overriding_file(ctx: ReadContext, config: str, name: str, value: str) -> str | None:
    """The file of /etc that Linux reads after `config` at boot, if it gives the setting another value."""
    if os.path.dirname(config) != "/etc/sysctl.d" or not os.path.isdir("/etc/sysctl.d"):
        return None
    later = [each for each in os.listdir("/etc/sysctl.d") if each.endswith(".conf") and each > os.path.basename(config)]
    for path in (f"/etc/sysctl.d/{each}" for each in sorted(later, reverse=True)):
        data = ctx.files.read_bytes(path) if ctx.files.kind(path) == "file" else None
        if sysctlconf.setting_path(name) in map(sysctlconf.setting_path, sysctlconf.read_settings(data)):
            return path if sysctlconf.with_setting(data, name, value) else None
    return None


@function("sysctl.persist", exclusive=True)
def persist(ctx: Context, name: str, value: Value, config: AbsPath | None = None) -> str:
    """Change a setting now and at boot. Gives `Updated` or `Already set`."""
    config = config or default_config(ctx)
    if differs := not sysctlconf.is_shown_as(value, get(ctx, name)):
        assign(ctx, name, value)
    if data := with_setting(ctx, config, name, value):
        os.makedirs(os.path.dirname(config), exist_ok=True)
        ctx.files.write_atomically(config, data, keep_links=True)
    return "Updated" if differs or data else "Already set"
