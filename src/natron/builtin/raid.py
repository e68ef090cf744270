"""Software RAID, through mdadm. A device joins an array only if it is blank, or was a part of that same array."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from natron.builtin.disk import contents
from natron.grains.probe import pairs
from natron.host.lines import TextFile
from natron.sdk import (
    AbsPath,
    ArgumentError,
    Change,
    CommandError,
    Context,
    Irreversible,
    Missing,
    Names,
    Plan,
    ReadContext,
    function,
    state,
)
from natron.sdk.onestep import one_step

_LEVELS = {"stripe": "0", "mirror": "1"}
_STAYS = Irreversible("An array and its devices stay, since they may hold data by then")


def _flags(options: Mapping[str, Any]) -> list[str]:
    flags = []
    for key, value in options.items():
        if not re.fullmatch(r"[a-z][\w-]+", key):
            raise ArgumentError(f"{key!r} is not an option of mdadm")
        if value is not False and value is not None:
            flags.append(f"--{key.replace('_', '-')}{'' if value is True else f'={value}'}")
    return flags


def _level(level: str) -> str:
    return _LEVELS.get(level, level.removeprefix("raid"))


def _running(ctx: ReadContext, name: str) -> dict[str, str] | None:
    """mdadm's variables for an array. Its node can outlive it."""
    if not os.path.exists(f"/sys/block/{os.path.basename(os.path.realpath(name))}/md"):
        return None
    found = pairs(ctx.query(["mdadm", "--detail", "--export", name]).stdout, "=")
    return found if _members(found) else None


def _members(array: Mapping[str, str]) -> list[str]:
    return [device for key, device in array.items() if re.fullmatch(r"MD_DEVICE_\w+_DEV", key)]


def _array_of(ctx: ReadContext, device: str) -> str | None:
    """The UUID of the array that a device was a part of, or None if it is blank. Anything else is refused."""
    if not os.path.exists(device):
        raise Missing(f"{device} does not exist")
    if uuid := examine(ctx, device).get("MD_UUID"):
        return uuid
    if held := contents(ctx, device)[1]:
        raise CommandError(f"{device} already holds {held}", hint="If this is the right device, disk.wipe erases it")
    return None


def _check_joinable(ctx: ReadContext, devices: Sequence[str], uuid: str | None) -> None:
    for device in devices:
        if device != "missing" and _array_of(ctx, device) not in (None, uuid):
            raise CommandError(f"{device} is a part of another array", hint="If that is not needed, use disk.wipe")


def _mdadm(ctx: Context, argv: list[str], doing: str, test_mode: bool = False) -> str:
    if test_mode:
        return shlex.join(["mdadm", *argv])
    return ctx.run(["mdadm", *argv], merge_stderr=True).check(doing).stdout.strip()


def _rewrite_config(ctx: Context, unwanted: set[str], added: Sequence[str]) -> None:
    """Replace the entries that have any of these words. The initramfs has a copy, by which it names the arrays."""
    path = "/etc/mdadm/mdadm.conf" if os.path.isdir("/etc/mdadm") else "/etc/mdadm.conf"
    file = TextFile.for_unix(old := ctx.files.read_bytes(path))
    entries = re.split(r"(?m)^(?=\S)", file.text)  # An indented line continues the one before.
    kept = [each for each in entries if not (each.startswith("ARRAY") and unwanted & {*each.replace('"', "").split()})]
    if (new := file.render([*"".join(kept).splitlines(), *added])) != (old or b""):
        ctx.files.write_atomically(path, new)
        if ctx.host.shell.which("update-initramfs"):
            ctx.run(["update-initramfs", "-u"]).check("update the initramfs")


def _scan(ctx: ReadContext) -> list[str]:
    if not os.path.exists("/proc/mdstat"):
        return []
    listing = ctx.query(["mdadm", "--detail", "--scan"]).check("list the arrays").stdout
    return [line for line in listing.splitlines() if line.startswith("ARRAY")]


@function("raid.list", read_only=True)
def list_(ctx: ReadContext) -> dict[str, dict[str, str]]:
    """The running arrays, each with its metadata, name and UUID."""
    return {
        device: {"device": device, **{key.lower(): value for key, value in pairs("\n".join(words), "=").items()}}
        for _, device, *words in map(str.split, _scan(ctx))
    }


@function("raid.detail", read_only=True)
def detail(ctx: ReadContext, device: AbsPath = "/dev/md0") -> dict[str, Any]:
    """An array's level, size and state, and its `members`."""
    listing = ctx.query(["mdadm", "--detail", device]).check(f"read the array {device}").stdout
    found = {key.lower().replace(" ", "_"): value for key, value in pairs(listing, " : ").items()}
    rows = re.findall(r"^ +(\d+) +(\d+) +(\d+) +(\S+) +(.*?) +(/\S+)$", listing, re.MULTILINE)
    keys = ("number", "major", "minor", "raiddevice", "state", "device")
    return {**found, "members": {row[0]: dict(zip(keys, row, strict=True)) for row in rows}}


@function("raid.examine", read_only=True)
def examine(ctx: ReadContext, device: AbsPath, quiet: bool = False) -> dict[str, str]:
    """What a device's RAID superblock says, if it has one. `quiet` is not needed, since having none is no error."""
    return pairs(ctx.query(["mdadm", "--examine", "--export", device]).stdout, "=")


@function("raid.create", exclusive=True)
def create(
    ctx: Context,
    name: AbsPath,
    level: str,
    devices: Names,
    metadata: str = "default",
    test_mode: bool = False,
    **kwargs: Any,
) -> str:
    """Make an array of blank devices. Other options go to mdadm. `test_mode` only gives the command.

    Example: natron exec 'db*' raid.create /dev/md0 1 /dev/sdb,/dev/sdc
    """
    _check_joinable(ctx, devices, None)
    options = {key.replace("_", "-"): value for key, value in kwargs.items()}
    active = len(devices) - int(options.get("spare-devices") or 0)
    flags = _flags({"level": level, "metadata": metadata, "raid-devices": active, **options, "run": True})
    return _mdadm(ctx, ["--create", name, *flags, *devices], f"create the array {name}", test_mode)


@function("raid.assemble", exclusive=True)
def assemble(ctx: Context, name: AbsPath, devices: Names, test_mode: bool = False, **kwargs: Any) -> str:
    """Start an array from the devices that it was made of. Other options go to mdadm."""
    return _mdadm(ctx, ["--assemble", name, *_flags(kwargs), "--", *devices], f"assemble {name}", test_mode)


@function("raid.add", exclusive=True)
def add(ctx: Context, name: AbsPath, device: AbsPath) -> bool:
    """Add a device to an array. It must be blank, or a former part of that array."""
    _check_joinable(ctx, [device], (_running(ctx, name) or {}).get("MD_UUID"))
    _mdadm(ctx, ["--manage", name, "--add", device], f"add {device} to {name}")
    return True


@function("raid.save_config", exclusive=True)
def save_config(ctx: Context) -> bool:
    """List the running arrays in mdadm.conf, so that they keep their names at boot. Its other lines stay."""
    lines = _scan(ctx)
    names = {word for line in lines for word in line.split() if word.startswith(("/dev/", "UUID="))}
    _rewrite_config(ctx, names, lines)
    return True


@function("raid.stop", exclusive=True)
def stop(ctx: Context) -> bool:
    """Stop every array that is not in use. Gives whether that was all of them."""
    return ctx.run(["mdadm", "--stop", "--scan"]).ok


@function("raid.destroy", exclusive=True)
def destroy(ctx: Context, device: AbsPath) -> bool:
    """Stop an array that is not in use, erase its devices' superblocks, and take it out of mdadm.conf."""
    if not (array := _running(ctx, device)):
        raise CommandError(f"{device} is not a running array")
    _mdadm(ctx, ["--stop", device], f"stop the array {device}")
    _mdadm(ctx, ["--zero-superblock", *_members(array)], f"erase the superblocks of {device}")
    _rewrite_config(ctx, {f"UUID={array['MD_UUID']}"}, [])
    return True


def _starting(ctx: ReadContext, name: str, level: str, devices: list[str], options: Mapping[str, Any]) -> Plan:
    """Assemble the array if any of the devices was a part of one, and otherwise make it."""
    known = {device: uuid for device in devices if device != "missing" and (uuid := _array_of(ctx, device))}
    if len({*known.values()}) > 1:
        raise CommandError(f"{', '.join(known)} are parts of different arrays")
    if known:
        _check_level(name, examine(ctx, next(iter(known))), level)
    verb = "assembled" if known else "created"

    def start(ctx: Context) -> None:
        if known:
            assemble(ctx, name, list(known), run=True)
            for device in devices:
                if device not in (*known, "missing"):
                    add(ctx, name, device)
        else:
            create(ctx, name, level, devices, **options)
        save_config(ctx)

    would = f"Raid {name} will be {verb} from {', '.join(devices)}"
    return one_step(start, would, f"Raid {name} {verb}.", {name: verb}, _STAYS)


def _check_level(name: str, array: Mapping[str, str], level: str) -> None:
    if (have := array.get("MD_LEVEL")) is None:
        raise CommandError(f"The array {name} is not active", hint=f"See mdadm --detail {name}")
    if _level(have) != _level(level):
        raise CommandError(f"The array {name} has the level {have}, not {level}", hint="mdadm --grow can reshape it")


def _adding(name: str, device: str) -> Sequence[Change]:
    would, done = f"{device} will be added to {name}", f"Added {device} to {name}."
    return one_step(lambda ctx: add(ctx, name, device), would, done, {device: "added"}, _STAYS).changes


@state("raid.present", exclusive=True, manages="RAID array")
def present(ctx: ReadContext, name: AbsPath, level: str, devices: Names, **kwargs: Any) -> Plan:
    """Keep an array running with these devices, and list a new one in mdadm.conf. Other options go to mdadm.

    Devices that were a part of an array are assembled, and never overwritten. A device with other data is refused.
    """
    options = {key: value for key, value in kwargs.items() if not key.startswith("__")}
    if options.get("test_mode"):  # The functions would then only print their commands.
        raise ArgumentError("raid.present has no test_mode", hint="Run the state with test=True")
    _flags(options)
    if not (array := _running(ctx, name)):
        return _starting(ctx, name, level, devices, options)
    _check_level(name, array, level)
    members = {*map(os.path.realpath, _members(array))}
    new = [device for device in devices if device != "missing" and os.path.realpath(device) not in members]
    _check_joinable(ctx, new, array["MD_UUID"])
    return Plan(
        *(change for device in new for change in _adding(name, device)), settled=f"Raid {name} already present."
    )


@state("raid.absent", exclusive=True, manages="RAID array")
def absent(ctx: ReadContext, name: AbsPath) -> Plan:
    """Keep an array from existing, as `raid.destroy` does. It must not be in use."""
    if not _running(ctx, name):
        return Plan(settled=f"Raid {name} already absent")
    would, done = f"Raid {name} is set to be destroyed", f"Raid {name} has been destroyed"
    lost = Irreversible("The superblocks of a destroyed array are not kept")
    return one_step(lambda ctx: destroy(ctx, name), would, done, {name: "destroyed"}, lost)
