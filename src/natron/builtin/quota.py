"""Disk quotas. A `device` may also be given by its mount point."""

from __future__ import annotations

import re
from typing import Literal

from natron.sdk import (
    AbsPath,
    CommandError,
    Context,
    Footprint,
    Plan,
    ReadContext,
    Resource,
    Reversal,
    function,
    state,
)
from natron.sdk.onestep import one_step

QuotaType = Literal["user", "group"]


def _switch(ctx: Context, device: str, is_on: bool, quotatype: str | None) -> bool:
    argv = ["quotaon" if is_on else "quotaoff", *([f"--{quotatype}"] if quotatype else ["--user", "--group"]), device]
    done = ctx.run(argv).check(f"turn the quotas of {device} {'on' if is_on else 'off'}")
    # The tools succeed without doing anything where the file system is not mounted for that type of quota.
    if is_on and not any(_is_on(ctx, device, each) for each in ([quotatype] if quotatype else ["user", "group"])):
        raise CommandError(
            f"The quotas of {device} are still off. {done.stderr}".strip(), hint="Check its mount options"
        )
    return True


def _is_on(ctx: ReadContext, device: str, quotatype: str) -> bool:
    return any(modes.get(quotatype) == "on" for modes in get_mode(ctx, device).values())


@function("quota.get_mode", read_only=True)
def get_mode(ctx: ReadContext, device: AbsPath) -> dict[str, dict[str, str]]:
    """Whether each type of quota is `on` or `off`, under the file system's mount point."""
    done = ctx.query(["quotaon", "--print-state", device])  # Its exit status counts the types that are on.
    if not (rows := re.findall(r"^(\w+) quota on (.+) \((.+)\) is (on|off)", done.stdout, re.MULTILINE)):
        raise CommandError(f"Cannot read the quotas of {device}: {done.stderr.strip() or 'it has none'}")
    return {rows[0][1]: {"device": rows[0][2]} | {kind: mode for kind, _, _, mode in rows}}


@function("quota.on")
def on(ctx: Context, device: AbsPath, quotatype: QuotaType | None = None) -> bool:
    """Turn on the quotas of users and groups, or only those of one `quotatype`."""
    return _switch(ctx, device, True, quotatype)


@function("quota.off")
def off(ctx: Context, device: AbsPath, quotatype: QuotaType | None = None) -> bool:
    """Turn off the quotas of users and groups, or only those of one `quotatype`."""
    return _switch(ctx, device, False, quotatype)


@state("quota.mode", manages=Resource("quota", "{quotatype} on {name}"))
def mode_(ctx: ReadContext, name: AbsPath, mode: bool, quotatype: QuotaType) -> Plan:
    """Keep the quotas of users or of groups on or off."""
    new, old = ("on", "off") if mode else ("off", "on")
    if _is_on(ctx, name, quotatype) == mode:
        return Plan(settled=f"Quota for {name} already set to {new}")
    return one_step(
        lambda ctx: _switch(ctx, name, mode, quotatype),
        f"Quota for {name} needs to be set to {new}",
        f"Set quota for {name} to {new}",
        {"quota": name},
        Reversal(f"Turn the {quotatype} quotas of {name} {old}", f"quota.{old}", [name, quotatype]),
        Footprint(),
    )
