"""Kernel settings, now and at boot."""

from __future__ import annotations

import os
import re
from typing import Annotated, Any

from natron.host.assignments import one_line, read_assignments, with_assignment
from natron.host.lines import TextFile
from natron.sdk import (
    AbsPath,
    Action,
    ArgumentError,
    Change,
    CommandError,
    Context,
    Footprint,
    Irreversible,
    Missing,
    Plan,
    ReadContext,
    Report,
    Reversal,
    function,
    state,
)
from natron.sdk.arguments import as_text

_SETTING = re.compile(r"(?P<lead>\s*-?(?P<key>[^\s#;=]+)\s*=\s*)(?P<value>.*?)\s*")
_NUMBER = r"-?(?:0[xX][0-9a-fA-F]+|0[0-7]*|[1-9][0-9]*)"
_NUMBERS = re.compile(rf"({_NUMBER}(?:\s+{_NUMBER})*)(\s+[#;].*)?")
"""The file has no comments after a value. The kernel only overlooks one that follows numbers."""
_RANGES = re.compile(r"[0-9]{1,5}(?:[,-][0-9]{1,5})*")


def setting_path(name: str) -> str:
    """A setting's path under /proc/sys. In a dotted name, a slash stands for a dot, as in `conf.eth0/10.forwarding`."""
    return name if re.match(r"[^./]*/", name) else name.translate(str.maketrans("./", "/."))


def _value(text: str) -> str:
    return " ".join((match[1] if (match := _NUMBERS.fullmatch(text)) else text).split())


def read_settings(data: bytes | None) -> dict[str, str]:
    matches = filter(None, map(_SETTING.fullmatch, TextFile.for_unix(data).lines))
    return {match["key"]: _value(match["value"]) for match in matches}


def with_setting(data: bytes | None, name: str, value: str) -> bytes | None:
    """The file with the setting at `value` wherever it is set, or else at the end. None if it says so already."""
    file, path = TextFile.for_unix(data), setting_path(name)
    old = file.lines
    matches = enumerate(map(_SETTING.fullmatch, old))
    found = {at: match for at, match in matches if match and setting_path(match["key"]) == path}
    if found and _value(found[max(found)]["value"]) == _value(value):
        return None
    lines: list[str] = [*old]
    for at, match in found.items():
        numbers = _NUMBERS.fullmatch(value) and _NUMBERS.fullmatch(match["value"])
        lines[at] = old[at].changed(match["lead"] + value + ((numbers and numbers[2]) or ""))
    return file.render(lines if found else [*lines, f"{name} = {value}"])


def is_shown_as(value: str, shown: str) -> bool:
    """Whether writing `value` would leave what the kernel shows: 0x10 is 16, and `3` sets only the first of a row."""
    if value.split() == shown.split():
        return True
    if _NUMBERS.fullmatch(value) and _NUMBERS.fullmatch(shown):
        wanted, have = ([_number(word) for word in _value(text).split()] for text in (value, shown))
        return wanted == have[: len(wanted)]
    return bool(_RANGES.fullmatch(value) and _RANGES.fullmatch(shown)) and _members(value) == _members(shown)


def _number(word: str) -> int:
    return int(word, 8 if re.fullmatch(r"-?0[0-7]+", word) else 0)


def _members(ranges: str) -> set[int]:
    bounds = (part.split("-") for part in ranges.split(","))
    return {number for each in bounds for number in range(int(each[0]), int(each[-1]) + 1)}


def _as_value(value: Any) -> str:
    return " ".join(one_line("A kernel setting", as_text(int(value) if isinstance(value, bool) else value)).split())


Value = Annotated[str, _as_value]


def config_with(ctx: ReadContext, config: str, name: str, value: str) -> bytes | None:
    """The file with the setting, or None if it has it."""
    data = ctx.files.read_bytes(config)
    if ctx.grains["kernel"] == "Linux":
        return with_setting(data, name, value)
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
        if setting_path(name) in map(setting_path, read_settings(data)):
            return path if with_setting(data, name, value) else None
    return None


def _proc_path(ctx: ReadContext, name: str) -> str | None:
    """Where Linux shows a setting."""
    path = setting_path(name)
    if not re.fullmatch(r"\w[^\s=#]*", name) or ".." in path.split("/"):
        raise ArgumentError(f"{name!r} is not the name of a kernel setting")
    return f"/proc/sys/{path}" if ctx.grains["kernel"] == "Linux" else None


def _is_trigger(ctx: ReadContext, name: str) -> bool:
    """Whether it has no value to read, and only acts when it is written, as `net.ipv4.route.flush` does."""
    path = _proc_path(ctx, name)
    return bool(path and os.path.isfile(path) and not os.stat(path).st_mode & 0o444)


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
    if not _is_trigger(ctx, name):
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
    data = config_with(ctx, config, name, value)
    if differs := bool(data) if _is_trigger(ctx, name) else not is_shown_as(value, get(ctx, name)):
        assign(ctx, name, value)
    if data:
        os.makedirs(os.path.dirname(config), exist_ok=True)
        ctx.files.write_atomically(config, data, keep_links=True)
    return "Updated" if differs or data else "Already set"


@state("sysctl.present", manages="kernel setting")
def present(ctx: ReadContext, name: str, value: Value, config: AbsPath | None = None) -> Plan:
    """Keep a setting at `value`, now and at boot. A value that the kernel refuses is not written to `config`.

    One that cannot be read, such as `net.ipv4.route.flush`, is set when it is written to `config`.

    Example:
        vm.swappiness:
          sysctl.present:
            - value: 10
    """
    from natron.sdk.edits import Access, Rewrite

    config, old = config or default_config(ctx), None if _is_trigger(ctx, name) else get(ctx, name)
    data, settled = config_with(ctx, config, name, value), f"Sysctl value {name} = {value} is already set"
    if ctx.state and (other := overriding_file(ctx, config, name, value)):
        ctx.state.warn(f"At boot, {other} gives {name} another value. Remove it there, or name that file as 'config'.")
    would = Report(f"Sysctl option {name} set to be changed to {value}")
    done = Report(f"Updated sysctl value {name} = {value}", {name: value})

    def change(ctx: Context) -> Report:
        assign(ctx, name, value)
        # The kernel may also round a value.
        return Report() if data else Report(settled) if get(ctx, name) == old else done

    changes: list[Change] = []
    if data if old is None else not is_shown_as(value, old):
        back = Reversal(f"Set {name} back to {old}", "sysctl.assign", [name, old])
        undo = Irreversible(f"{name} acts when it is written, and keeps no value") if old is None else back
        changes.append(Action(change, would=Report() if data else would, footprint=Footprint(), reversal=undo))
    if data:
        changes.append(Rewrite(ctx, config, data, would=would, done=done, parents=Access(mode=0o755)))
    return Plan(*changes, settled=settled)
