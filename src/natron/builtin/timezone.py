"""The machine's time zone, and whether its hardware clock keeps UTC."""

from __future__ import annotations

import os
import re
from typing import Literal

from natron.engine.changes import apply_change
from natron.host.assignments import read_assignments, with_assignment
from natron.host.filesteps import Link, Remove, Step, Write
from natron.sdk import ArgumentError, CommandError, Context, Missing, Plan, ReadContext, Report, function, state
from natron.sdk.edits import FileChange, TextFile

_ZONES, _LOCALTIME = "/usr/share/zoneinfo", "/etc/localtime"
_NAME_FILES = ("/etc/timezone", "/var/db/zoneinfo")
_REDHAT_CLOCK, _ADJTIME, _FREEBSD_LOCAL_CLOCK = "/etc/sysconfig/clock", "/etc/adjtime", "/etc/wall_cmos_clock"


def _zone_steps(ctx: ReadContext, zone: str) -> list[Step]:
    """What it takes for /etc/localtime, and each file that names the zone, to agree on this one."""
    if not re.fullmatch(r"[\w+-]+(/[\w+-]+)*", zone):
        raise ArgumentError(f"{zone!r} is not the name of a time zone")
    if ctx.files.kind(source := f"{_ZONES}/{zone}") != "file":
        raise Missing(
            f"There is no time zone {zone} in {_ZONES}", hint="Check its spelling, and that tzdata is installed"
        )
    is_current = ctx.files.read_bytes(_LOCALTIME) == ctx.files.read_bytes(source) and _named_zone(ctx) == zone
    steps: list[Step] = [] if is_current else [Link(_LOCALTIME, source)]
    for path in _NAME_FILES:
        if (data := ctx.files.read_bytes(path)) is not None and TextFile(data).text.strip() != zone:
            steps.append(Write(ctx.files.resolve(path), f"{zone}\n".encode()))
    if read_assignments(data := ctx.files.read_bytes(_REDHAT_CLOCK)).get("ZONE", zone) != zone:
        steps.append(Write(_REDHAT_CLOCK, with_assignment(data, "ZONE", f'"{zone}"')))
    return steps


def _clock_steps(ctx: ReadContext, utc: bool) -> list[Step]:
    """What it takes for the next boot to read the hardware clock that way. The clock itself is not set."""
    if utc == (get_hwclock(ctx) == "UTC"):
        return []
    if ctx.grains["kernel"] == "FreeBSD":
        return [Remove(_FREEBSD_LOCAL_CLOCK) if utc else Write(_FREEBSD_LOCAL_CLOCK, b"")]
    file = TextFile(ctx.files.read_bytes(_ADJTIME))
    drift = [*file.lines[:2], *["0.0 0 0.0", "0"][len(file.lines) :]]
    return [Write(ctx.files.resolve(_ADJTIME), file.render([*drift, "UTC" if utc else "LOCAL"]))]


def _clock_change(ctx: ReadContext, utc: bool, would: Report, done: Report) -> FileChange:
    def tell_systemd(ctx: Context) -> None:
        if os.path.isdir("/run/systemd/system"):  # It also sets the clock, which would otherwise be wrong at boot.
            ctx.run(["timedatectl", "set-local-rtc", str(int(not utc))]).check("set the hardware clock")

    return FileChange(ctx, _clock_steps(ctx, utc), would=would, done=done, before=tell_systemd)


def _named_zone(ctx: ReadContext) -> str | None:
    if os.path.islink(_LOCALTIME) and "zoneinfo/" in (target := os.readlink(_LOCALTIME)):
        return target.rpartition("zoneinfo/")[2].removeprefix("posix/")
    names = (TextFile(ctx.files.read_bytes(path)).text.strip() for path in _NAME_FILES)
    return next(filter(None, names), None) or read_assignments(ctx.files.read_bytes(_REDHAT_CLOCK)).get("ZONE")


@function("timezone.get_zone", read_only=True)
def get_zone(ctx: Context) -> str:
    """The zone's name, such as `Europe/Paris`."""
    if not (zone := _named_zone(ctx)) and os.path.exists(_LOCALTIME):
        raise CommandError(f"{_LOCALTIME} is a copy, and no file says of which zone")
    return zone or "UTC"


@function("timezone.get_zonecode", read_only=True)
def get_zonecode(ctx: Context) -> str:
    """The zone's abbreviation now, such as `CET`."""
    return ctx.query(["date", "+%Z"]).check().stdout.strip()


@function("timezone.get_offset", read_only=True)
def get_offset(ctx: Context) -> str:
    """The offset from UTC now, such as `+0100`."""
    return ctx.query(["date", "+%z"]).check().stdout.strip()


@function("timezone.zone_compare", read_only=True)
def zone_compare(ctx: Context, timezone: str) -> bool:
    """Whether the machine is set to this zone."""
    return not _zone_steps(ctx, timezone)


@function("timezone.set_zone", exclusive=True)
def set_zone(ctx: Context, timezone: str) -> bool:
    """Set the zone. Running services may keep the old one until they restart."""
    apply_change(ctx, FileChange(ctx, _zone_steps(ctx, timezone), would=Report(), done=Report()))
    return True


@function("timezone.get_hwclock", read_only=True)
def get_hwclock(ctx: ReadContext) -> str:
    """What the hardware clock keeps: `UTC` or `localtime`."""
    is_local = TextFile(ctx.files.read_bytes(_ADJTIME)).lines[2:3] == ["LOCAL"] or ctx.files.kind(_FREEBSD_LOCAL_CLOCK)
    return "localtime" if is_local else "UTC"


@function("timezone.set_hwclock", exclusive=True)
def set_hwclock(ctx: Context, clock: Literal["UTC", "localtime"]) -> bool:
    """Say what the hardware clock keeps."""
    if (change := _clock_change(ctx, clock == "UTC", Report(), Report())).steps:
        apply_change(ctx, change)
    return True


@state("timezone.system", manages="time zone")
def system(ctx: ReadContext, name: str, utc: bool = True) -> Plan:
    """Keep the machine in the zone `name`, with a hardware clock that keeps UTC or else local time.

    Example:
        Europe/Paris:
          timezone.system: []
    """
    would, done = Report(f"Timezone {name} needs to be set"), Report(f"Set timezone {name}", {"timezone": name})
    zone = FileChange(ctx, _zone_steps(ctx, name), would=would, done=done)
    clock = _clock_change(ctx, utc, Report(f"UTC needs to be set to {utc}"), Report(f"Set UTC to {utc}", {"utc": utc}))
    settled = f"Timezone {name} already set, UTC already set to {utc}"
    return Plan(*(change for change in (zone, clock) if change.steps), settled=settled)
