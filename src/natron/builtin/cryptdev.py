"""Encrypted devices, now and in crypttab. Nothing here formats one."""

from __future__ import annotations

import glob
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from natron.engine.changes import apply_change
from natron.host.listing import plain_name
from natron.sdk import (
    AbsPath,
    Action,
    ArgumentError,
    Change,
    CommandError,
    Context,
    Footprint,
    Irreversible,
    Names,
    Plan,
    ReadContext,
    Report,
    Resource,
    Reversal,
    Rewrite,
    TextFile,
    function,
    state,
)

_CRYPTTAB = "/etc/crypttab"
_MANAGED = [Resource("encrypted device"), Resource("file", "{config}", "shares")]


class Entry(NamedTuple):
    name: str
    device: str
    password: str = "none"
    options: str = ""

    def key(self, fields: Sequence[str]) -> list[object]:
        return [sorted(self.options.split(",")) if field == "options" else getattr(self, field) for field in fields]


def _entries(file: TextFile) -> dict[int, Entry]:
    rows = enumerate(line.split() for line in file.lines)
    return {at: Entry(*row[:4]) for at, row in rows if len(row) > 1 and not row[0].startswith("#")}


def _entry(name: str, device: str, keyfile: str | None, options: Sequence[str] | None) -> Entry:
    entry = Entry(name, device, keyfile or "none", ",".join(options or ()))
    for field, value in entry._asdict().items():
        if (value or field != "options") and (value.split() != [value] or value.startswith("#")):
            raise ArgumentError(f"The {field} in crypttab must be one word")
    return entry


def _setting(ctx: ReadContext, config: str, wanted: Entry, match_on: Sequence[str]) -> tuple[str, Change | None]:
    """`new`, `change` or `present`, and the change that it takes."""
    if not match_on or not {*match_on} <= {*Entry._fields}:
        raise ArgumentError(f"'match_on' must be some of {', '.join(Entry._fields)}")
    file = TextFile.for_unix(ctx.files.read_bytes(config))
    found = {at: entry for at, entry in _entries(file).items() if entry.key(match_on) == wanted.key(match_on)}
    if any(entry.key(Entry._fields) == wanted.key(Entry._fields) for entry in found.values()):
        return "present", None
    lines: list[str] = [*file.lines]
    at, outcome = min(found, default=len(lines)), "change" if found else "new"
    lines[at : at + 1] = ["\t".join(wanted).rstrip()]
    would, done = (
        Report(f"The entry for {wanted.name} {verb} set in {config}", {"crypttab": outcome})
        for verb in ("will be", "was")
    )
    return outcome, Rewrite(ctx, config, file.render(lines), would=would, done=done)


def _removing(ctx: ReadContext, config: str, name: str) -> Change | None:
    file = TextFile.for_unix(ctx.files.read_bytes(config))
    if not (found := {at for at, entry in _entries(file).items() if entry.name == name}):
        return None
    would, done = (
        Report(f"The entry for {name} {verb} removed from {config}", {"crypttab": "removed"})
        for verb in ("will be", "was")
    )
    data = file.render(line for at, line in enumerate(file.lines) if at not in found)
    return Rewrite(ctx, config, data, would=would, done=done)


def _mappings() -> dict[str, Path]:
    """The folder under /sys of each open device."""
    folders = map(Path, glob.glob("/sys/block/dm-*"))
    return {
        (folder / "dm/name").read_text().strip(): folder
        for folder in folders
        if (folder / "dm/uuid").read_text().startswith("CRYPT-")
    }


def _check_backing(ctx: ReadContext, name: str, device: str, folder: Path) -> None:
    path = ctx.query(["findfs", device]).stdout.strip() if "=" in device else device
    behind = os.listdir(folder / "slaves")
    # An image file, or a device with integrity protection, has another device in between.
    is_direct = not os.path.isfile(path) and f"{name}_dif" not in _mappings()
    if is_direct and os.path.basename(os.path.realpath(path)) not in behind:
        raise CommandError(f"{name} is open already, but for {', '.join(behind)} and not for {device}")


@function("cryptdev.active", read_only=True)
def active(ctx: ReadContext) -> dict[str, dict[str, str]]:
    """The open encrypted devices, with their device numbers."""
    numbers = {name: (folder / "dev").read_text().strip().split(":") for name, folder in _mappings().items()}
    return {name: {"devname": name, "major": major, "minor": minor} for name, (major, minor) in numbers.items()}


@function("cryptdev.crypttab", read_only=True)
def crypttab(ctx: ReadContext, config: AbsPath = _CRYPTTAB) -> dict[str, dict[str, Any]]:
    """The entries of crypttab, by name."""
    return {
        name: {"device": device, "password": password, "options": options.split(",") if options else []}
        for name, device, password, options in _entries(TextFile.for_unix(ctx.files.read_bytes(config))).values()
    }


@function("cryptdev.set_crypttab", exclusive=True)
def set_crypttab(
    ctx: Context,
    name: str,
    device: str,
    password: str = "none",
    options: Names | None = None,
    config: AbsPath = _CRYPTTAB,
    test: bool = False,
    match_on: Names | None = None,
) -> str:
    """Add or change an entry of crypttab, where `password` is the key's file. Gives `new`, `change` or `present`."""
    outcome, change = _setting(ctx, config, _entry(name, device, password, options), match_on or ["name"])
    if change and not test:
        apply_change(ctx, change)
    return outcome


@function("cryptdev.rm_crypttab", exclusive=True)
def rm_crypttab(ctx: Context, name: str, config: AbsPath = _CRYPTTAB) -> str:
    """Remove an entry of crypttab. Gives `change` or `absent`."""
    if change := _removing(ctx, config, name):
        apply_change(ctx, change)
    return "change" if change else "absent"


@function("cryptdev.open")
def open_(ctx: Context, name: str, device: str, keyfile: AbsPath) -> bool:
    """Open a LUKS device with the key in a file, as /dev/mapper/NAME."""
    argv = ["cryptsetup", "open", "--key-file", keyfile, plain_name("device", device), plain_name("mapping", name)]
    return ctx.run(argv).check(f"open {device}").ok


@function("cryptdev.close")
def close(ctx: Context, name: str) -> bool:
    """Close an encrypted device that is not in use."""
    return ctx.run(["cryptsetup", "close", plain_name("mapping", name)]).check(f"close {name}").ok


@state("cryptdev.mapped", exclusive=True, manages=_MANAGED)
def mapped(
    ctx: ReadContext,
    name: str,
    device: str,
    keyfile: str | None = None,
    opts: Names | None = None,
    config: AbsPath = _CRYPTTAB,
    persist: bool = True,
    immediate: bool = False,
    match_on: Names | None = None,
) -> Plan:
    """Keep an encrypted device in crypttab, and with `immediate` open. That needs a `keyfile`, and ignores `opts`."""
    entry, changes = _entry(name, device, keyfile, opts), list[Change | None]()
    if immediate and (folder := _mappings().get(name)):
        _check_backing(ctx, name, device, folder)
    elif immediate:
        if not entry.password.startswith("/"):
            raise ArgumentError("'immediate' needs a 'keyfile', since nobody is there to type a password")
        changes.append(
            Action(
                lambda ctx: open_(ctx, name, device, entry.password),
                would=Report(f"{device} will be opened as {name}", {"cryptsetup": "opened"}),
                done=Report(f"{device} was opened as {name}", {"cryptsetup": "opened"}),
                footprint=Footprint(),
                reversal=Reversal(f"Close the encrypted device {name}", "cryptdev.close", [name]),
            )
        )
    if persist:
        changes.append(_setting(ctx, config, entry, match_on or ["name"])[1])
    return Plan(*filter(None, changes), settled=f"{name} is already mapped")


@state("cryptdev.unmapped", exclusive=True, manages=_MANAGED)
def unmapped(
    ctx: ReadContext, name: str, config: AbsPath = _CRYPTTAB, persist: bool = True, immediate: bool = False
) -> Plan:
    """Keep an encrypted device out of crypttab, and with `immediate` closed."""
    changes: list[Change | None] = []
    if immediate and name in _mappings():
        changes.append(
            Action(
                lambda ctx: close(ctx, name),
                would=Report(f"{name} will be closed", {"cryptsetup": "closed"}),
                done=Report(f"{name} was closed", {"cryptsetup": "closed"}),
                footprint=Footprint(),
                reversal=Irreversible("A closed device needs its key to be opened again"),
            )
        )
    if persist:
        changes.append(_removing(ctx, config, name))
    return Plan(*filter(None, changes), settled=f"{name} is already unmapped")
