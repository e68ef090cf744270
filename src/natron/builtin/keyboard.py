"""The keyboard layout of a Linux console."""

from __future__ import annotations

import re

from natron.engine.changes import apply_change
from natron.host.assignments import read_assignments, with_assignment
from natron.sdk import ArgumentError, CommandError, Context, Plan, ReadContext, Report, function, state
from natron.sdk.edits import Access, Rewrite


def _place(ctx: ReadContext) -> tuple[str, str]:
    """The file, and the variable in it."""
    if ctx.grains["kernel"] != "Linux":
        raise CommandError("Natron sets a keyboard layout only on Linux", hint="On FreeBSD, set 'keymap' with sysrc")
    if ctx.grains["os_family"] == "Debian":
        return "/etc/default/keyboard", "XKBLAYOUT"
    return "/etc/vconsole.conf", "KEYMAP"


def _setting(ctx: ReadContext, layout: str) -> Rewrite:
    if not re.fullmatch(r"[\w./,+-]+", layout):
        raise ArgumentError(f"{layout!r} is not the name of a keyboard layout, such as us")
    (path, key), changes = _place(ctx), {"layout": layout}
    would, done = (
        Report(f"System layout {layout} needs to be set", changes),
        Report(f"Set system keyboard layout {layout}", changes),
    )
    data = with_assignment(ctx.files.read_bytes(path), key, f'"{layout}"')
    return Rewrite(ctx, path, data, would=would, done=done, parents=Access(mode=0o755))


@function("keyboard.get_sys", read_only=True)
def get_sys(ctx: ReadContext) -> str:
    """Give the layout; empty if none is set."""
    path, key = _place(ctx)
    return read_assignments(ctx.files.read_bytes(path)).get(key, "")


@function("keyboard.set_sys", exclusive=True)
def set_sys(ctx: Context, layout: str) -> str:
    """Set the layout that the console gets when the machine next starts."""
    apply_change(ctx, _setting(ctx, layout))
    return layout


@state("keyboard.system", manages="keyboard layout")
def system(ctx: ReadContext, name: str) -> Plan:
    """Keep the layout that the console gets when the machine starts, in /etc/default/keyboard or /etc/vconsole.conf."""
    return Plan(settled=f"System layout {name} already set") if get_sys(ctx) == name else Plan(_setting(ctx, name))
