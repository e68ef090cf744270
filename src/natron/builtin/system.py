"""Power, the clock and the machine's name."""

from __future__ import annotations

import re
import shlex
import socket
from datetime import UTC, datetime, timedelta, timezone
from typing import Annotated, Any

from natron.builtin.network import HostName
from natron.grains.probe import is_linux
from natron.host.lines import TextFile
from natron.host.listing import plain_name
from natron.sdk import ArgumentError, CommandError, Context, ReadContext, function

_MACHINE_INFO = "/etc/machine-info"
_DESCRIPTION = "PRETTY_HOSTNAME="
_TIMES = ("%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M")
_DATES = ("%Y-%m-%d", "%m-%d-%Y", "%m-%d-%y", "%m/%d/%Y", "%m/%d/%y", "%Y/%m/%d")


def _as_zone(value: Any) -> timezone:
    text = f"{value:+05}" if isinstance(value, int) else str(value)
    if not (found := re.fullmatch(r"([+-]?)([01]?\d):?([0-5]\d)", text)):
        raise ValueError("an offset from UTC such as +0530")
    return timezone(timedelta(hours=int(found[2]), minutes=int(found[3])) * (-1 if found[1] == "-" else 1))


def _as_delay(value: Any) -> str:
    if not re.fullmatch(r"now|\+?\d+|\d\d?:\d\d", text := str(value)):
        raise ValueError("a number of minutes, or a time such as '23:30'")
    return f"+{text}" if text.isdecimal() else text


Zone = Annotated[timezone, _as_zone]
Delay = Annotated[str, _as_delay]


def _power(ctx: Context, doing: str, *argv: str) -> str:
    return ctx.run(argv, merge_stderr=True).check(doing).stdout.strip()


@function("system.reboot")
def reboot(ctx: Context, at_time: Delay = "now") -> str:
    """Restart the machine, now or in `at_time` minutes.

    Example: natron exec 'web*' system.reboot 1
    """
    if at_time == "now" and not ctx.host.shell.which("shutdown"):  # BusyBox has none.
        return _power(ctx, "reboot", "reboot")
    return _power(ctx, "reboot", "shutdown", "-r", at_time)


@function("system.shutdown")
def shutdown(ctx: Context, at_time: Delay = "now") -> str:
    """Turn the machine off, now or in `at_time` minutes."""
    if at_time == "now" and not ctx.host.shell.which("shutdown"):
        return poweroff(ctx)
    return _power(ctx, "shut down", "shutdown", "-h" if is_linux() else "-p", at_time)


@function("system.poweroff")
def poweroff(ctx: Context) -> str:
    """Turn the machine off."""
    return _power(ctx, "power off", "poweroff")


@function("system.halt")
def halt(ctx: Context) -> str:
    """Halt the machine."""
    return _power(ctx, "halt", "halt")


@function("system.init")
def init(ctx: Context, runlevel: str) -> str:
    """Change to another runlevel."""
    return _power(ctx, "change the runlevel", "init", plain_name("runlevel", runlevel))


@function("system.get_system_time", read_only=True)
def get_system_time(ctx: ReadContext, utc_offset: Zone | None = None) -> str:
    """Give the time of day, here or at an offset from UTC such as `'-0500'`."""
    return datetime.now(utc_offset).strftime("%I:%M:%S %p")


@function("system.get_system_date", read_only=True)
def get_system_date(ctx: ReadContext, utc_offset: Zone | None = None) -> str:
    """Give the date."""
    return datetime.now(utc_offset).strftime("%a %m/%d/%Y")


@function("system.get_system_date_time", read_only=True)
def get_system_date_time(ctx: ReadContext, utc_offset: Zone | None = None) -> str:
    """Give the date and time."""
    return datetime.now(utc_offset).strftime("%Y-%m-%d %H:%M:%S")


@function("system.set_system_date_time")
def set_system_date_time(
    ctx: Context,
    years: int | None = None,
    months: int | None = None,
    days: int | None = None,
    hours: int | None = None,
    minutes: int | None = None,
    seconds: int | None = None,
    utc_offset: Zone | None = None,
) -> bool:
    """Set the clock, and any hardware clock. What is left out keeps its present value."""
    parts = {"year": years, "month": months, "day": days, "hour": hours, "minute": minutes, "second": seconds}
    given: dict[str, Any] = {key: value for key, value in parts.items() if value is not None}
    try:
        moment = datetime.now(utc_offset).replace(**given).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise ArgumentError(f"There is no such time: {error}") from None
    ctx.run(["date", "-u", moment.strftime("%m%d%H%M%Y.%S" if is_linux() else "%Y%m%d%H%M.%S")]).check("set the clock")
    if has_settable_hwclock(ctx):
        ctx.run(["hwclock", "--systohc"]).check("set the hardware clock")
    return True


@function("system.has_settable_hwclock", read_only=True)
def has_settable_hwclock(ctx: ReadContext) -> bool:
    """Tell whether there is a hardware clock that can be set."""
    return bool(ctx.host.shell.which("hwclock")) and ctx.query(["hwclock", "--test", "--systohc"]).ok


def _parsed(text: str, formats: tuple[str, ...], example: str) -> datetime:
    for each in formats:
        try:
            return datetime.strptime(text, each)
        except ValueError:
            continue
    raise ArgumentError(f"{text!r} is not written like {example}")


@function("system.set_system_time")
def set_system_time(ctx: Context, newtime: str, utc_offset: Zone | None = None) -> bool:
    """Set the time of day."""
    new = _parsed(newtime, _TIMES, "'14:30:00' or '2:30 PM'")
    return set_system_date_time(ctx, hours=new.hour, minutes=new.minute, seconds=new.second, utc_offset=utc_offset)


@function("system.set_system_date")
def set_system_date(ctx: Context, newdate: Any, utc_offset: Zone | None = None) -> bool:
    """Set the date."""
    new = _parsed(str(newdate), _DATES, "2030-01-31 or 01/31/2030")
    return set_system_date_time(ctx, new.year, new.month, new.day, utc_offset=utc_offset)


@function("system.get_computer_name", read_only=True)
def get_computer_name(ctx: ReadContext) -> str:
    """Give the host name."""
    return socket.gethostname()


@function("system.set_computer_name")
def set_computer_name(ctx: Context, hostname: HostName) -> bool:
    """As `network.mod_hostname`."""
    return ctx.call("network.mod_hostname", hostname)


@function("system.get_computer_desc", read_only=True)
def get_computer_desc(ctx: ReadContext) -> str | bool:
    """Give the machine's description in /etc/machine-info, or False."""
    for line in reversed(TextFile(ctx.files.read_bytes(_MACHINE_INFO)).lines):
        if line.startswith(_DESCRIPTION):
            try:
                return " ".join(shlex.split(line.removeprefix(_DESCRIPTION)))
            except ValueError as error:
                raise CommandError(f"Cannot read the description in {_MACHINE_INFO}: {error}") from None
    return False


@function("system.set_computer_desc", exclusive=True)
def set_computer_desc(ctx: Context, desc: str) -> bool:
    """Set the machine's description."""
    if not desc.isprintable():
        raise ArgumentError("A description is one line of printable text")
    file = TextFile(ctx.files.read_bytes(_MACHINE_INFO))
    entry, lines = _DESCRIPTION + shlex.quote(desc), file.lines
    edited: list[str] = [line.changed(entry) if line.startswith(_DESCRIPTION) else line for line in lines]
    ctx.files.write_atomically(_MACHINE_INFO, file.render(edited if entry in edited else [*lines, entry]))
    return True
