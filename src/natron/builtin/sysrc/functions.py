"""FreeBSD's rc.conf variables, through sysrc(8)."""

from __future__ import annotations

from typing import Any

from natron.builtin.sysrc.variables import (
    Variables,
    rc_name,
    rc_value,
    read_variables,
    sysrc_argv,
)
from natron.sdk import Context, function


@function("sysrc.get")
def get(
    ctx: Context,
    name: str | None = None,
    file: str | None = None,
    jail: str | None = None,
    includeDefaults: bool = False,
) -> Variables | None:
    """One variable, or all that differ from the defaults, by file. None if there is none."""
    return read_variables(ctx, file, jail, rc_name(name) if name else "-A" if includeDefaults else "-a") or None


@function("sysrc.set", exclusive=True)
def set_variable(ctx: Context, name: str, value: Any, file: str | None = None, jail: str | None = None) -> Variables:
    """Set a variable where it is set now, or else in `file` or /etc/rc.conf.

    Example: natron exec '*' sysrc.set sshd_flags '-p 2222'
    """
    ctx.run(sysrc_argv(file, jail, f"{rc_name(name)}={rc_value(value)}")).check(f"set {name}")
    ctx.host.outside_changes += 1  # It may have enabled a service.
    return read_variables(ctx, file, jail, name)


@function("sysrc.remove", exclusive=True)
def remove(ctx: Context, name: str, file: str | None = None, jail: str | None = None) -> str:
    """Remove a variable, so that its default applies."""
    ctx.run(sysrc_argv(file, jail, "-x", rc_name(name))).check(f"remove {name}")
    ctx.host.outside_changes += 1
    return f"{name} removed"
