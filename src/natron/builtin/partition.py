"""Partition tables, through parted and sfdisk."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from natron.builtin.disk import contents, refuse_to_erase
from natron.host.listing import plain_name
from natron.sdk import AbsPath, ArgumentError, CommandError, Context, ReadContext, function
from natron.sdk.arguments import as_bool

_DISK = ("disk", "size", "interface", "logical sector", "physical sector", "partition table", "model", "disk flags")
_PARTITION = ("number", "start", "end", "size", "file system", "name", "flags")


def _as_place(value: Any) -> str:
    if not re.fullmatch(r"-?\d[\d.,]*[A-Za-z%]*", str(value)):
        raise ValueError("a place on the disk, such as 1MiB or 100%")
    return str(value)


Place = Annotated[str, _as_place]
Word = Annotated[str, lambda value: plain_name("flag, type or unit", str(value))]
Switch = Annotated[str, lambda value: "on" if as_bool(str(value).strip("'\"")) else "off"]


def _parted(device: str, *words: object) -> list[str]:
    return ["parted", "--machine", "--script", "--", device, *map(str, words)]


def _change(ctx: Context, device: str, *words: object) -> list[str]:
    """parted returns before udev has made the nodes of new partitions, which the next state may need."""
    lines = ctx.run(_parted(device, *words)).check(f"{words[0]} on {device}").stdout.splitlines()
    if ctx.host.shell.which("udevadm"):
        ctx.run(["udevadm", "settle", "--timeout=30"])
    return lines


def _row(line: str, keys: tuple[str, ...]) -> dict[str, str]:
    fields = re.split(r"(?<!\\):", line.removesuffix(";"))
    return {key: re.sub(r"\\(.)", r"\1", field) for key, field in zip(keys, fields, strict=False)}


@function("partition.list", read_only=True)
def list_(ctx: ReadContext, device: AbsPath, unit: Word | None = None) -> dict[str, Any]:
    """A disk's `info` and its `partitions`, with sizes in `unit`, such as `s` or `MiB`.

    Example: natron exec '*' partition.list /dev/sda
    """
    argv = _parted(device, *(["unit", unit] if unit else []), "print")
    done = ctx.query(argv)  # It fails for a disk with no table, but still describes it.
    _, disk, *lines = (done.stdout or done.check(f"list the partitions of {device}").stdout).splitlines()
    rows = [_row(line, _PARTITION) for line in lines]
    if ":unknown:" not in disk:
        done.check(f"list the partitions of {device}")
    return {"info": _row(disk, _DISK), "partitions": {row["number"]: row for row in rows}}


@function("partition.exists", read_only=True)
def exists(ctx: ReadContext, device: str = "") -> bool:
    """Whether a partition, or any other block device, exists."""
    return Path(device).is_block_device()


@function("partition.get_block_device", read_only=True)
def get_block_device(ctx: ReadContext) -> list[str]:
    """The names of the disks, without RAM disks, loop devices and optical drives."""
    listing = ctx.query(["lsblk", "--json", "--nodeps", "--exclude", "1,7,11", "--output", "KNAME"]).check().stdout
    return [each["kname"] for each in json.loads(listing or "{}").get("blockdevices", ())]


@function("partition.probe")
def probe(ctx: Context, *devices: AbsPath, device: AbsPath | None = None) -> list[str]:
    """Have the kernel read the partition tables of some disks again, or of all."""
    done = ctx.run(["partprobe", *devices, *([device] if device else [])])
    return done.check("read the partition tables").stdout.splitlines()


@function("partition.mklabel", exclusive=True)
def mklabel(ctx: Context, device: AbsPath, label_type: Word, force: bool = False) -> list[str]:
    """Give a disk an empty partition table, such as `gpt`. One with partitions or a file system needs `force`."""
    if not os.path.exists(device):
        raise CommandError(f"{device} does not exist")
    fs_type, held = contents(ctx, device)
    if held and not force:
        found = list_(ctx, device)
        if fs_type or found["partitions"] or found["info"]["partition table"] == "unknown":
            refuse_to_erase(device, held)
    return _change(ctx, device, "mklabel", "msdos" if label_type == "dos" else label_type)


@function("partition.mkpart", "partition.mkpartfs", exclusive=True)
def mkpart(
    ctx: Context,
    device: AbsPath,
    part_type: Literal["primary", "logical", "extended"],
    fs_type: Word | None = None,
    start: Place | None = None,
    end: Place | None = None,
) -> list[str]:
    """Add a partition in free space, by default in megabytes. `fs_type` only marks it, and makes no file system.

    Example: natron exec 'db*' partition.mkpart /dev/sdb primary start=0% end=100%
    """
    if start is None or end is None:
        raise ArgumentError("partition.mkpart needs 'start' and 'end'")
    return _change(ctx, device, "mkpart", part_type, *([fs_type] if fs_type else []), start, end)


@function("partition.rm", exclusive=True)
def rm(ctx: Context, device: AbsPath, minor: int) -> list[str]:
    """Remove a partition that is not in use."""
    return _change(ctx, device, "rm", minor)


@function("partition.name", exclusive=True)
def name_(ctx: Context, device: AbsPath, partition: int, name: str) -> list[str]:
    """Name a partition of a GPT disk."""
    if "'" in name or not name.isprintable():
        raise ArgumentError(f"parted cannot give a partition the name {name!r}")
    return _change(ctx, device, "name", partition, f"'{name}'")


@function("partition.set", exclusive=True)
def set_(ctx: Context, device: AbsPath, minor: int, flag: Word, state: Switch) -> list[str]:
    """Turn a partition's flag, such as `boot` or `lvm`, on or off."""
    return _change(ctx, device, "set", minor, flag, state)


@function("partition.toggle", exclusive=True)
def toggle(ctx: Context, device: AbsPath, partition: int, flag: Word) -> list[str]:
    """Turn a partition's flag to its other state."""
    return _change(ctx, device, "toggle", partition, flag)


@function("partition.disk_set", exclusive=True)
def disk_set(ctx: Context, device: AbsPath, flag: Word, state: Switch) -> list[str]:
    """Turn a disk's flag, such as `pmbr_boot`, on or off."""
    return _change(ctx, device, "disk_set", flag, state)


@function("partition.align_check", read_only=True)
def align_check(
    ctx: ReadContext, device: AbsPath, part_type: Literal["minimal", "optimal"], partition: int
) -> list[str]:
    """Fail unless a partition has that alignment."""
    return ctx.query(_parted(device, "align-check", part_type, partition)).check("align-check").stdout.splitlines()


@function("partition.get_id", read_only=True)
def get_id(ctx: ReadContext, device: AbsPath, minor: int) -> list[str]:
    """A partition's type, such as `83`, as the one item of a list."""
    return ctx.query(["sfdisk", "--part-type", device, str(minor)]).check("read the partition's type").stdout.split()


@function("partition.set_id", exclusive=True)
def set_id(ctx: Context, device: AbsPath, minor: int, system_id: Word) -> list[str]:
    """Set a partition's type, such as `8e`, or a GUID on a GPT disk."""
    done = ctx.run(["sfdisk", "--part-type", device, str(minor), system_id])
    return done.check("set the partition's type").stdout.splitlines()
