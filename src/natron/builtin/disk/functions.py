"""File systems and block devices."""

from __future__ import annotations

import re
from typing import Any

from natron.builtin.disk.signatures import contents, parse_blkid, refuse_to_erase, same_type, tags_of
from natron.grains.probe import is_linux
from natron.host.listing import plain_name
from natron.sdk import AbsPath, ArgumentError, CommandError, Context, ReadContext, function

_BLOCKS = re.compile(r"^(.+?)\s+([\d-]+)\s+([\d-]+)\s+([\d-]+)\s+([\d%-]+)\s+(/.*)$", re.MULTILINE)
_BSD_INODES = re.compile(r"^(.+?)(?:\s+[\d-]+){3}\s+[\d%-]+\s+(\d+)\s+(\d+)\s+([\d%-]+)\s+(/.*)$", re.MULTILINE)
_NOTHING_FOUND = 2
_TUNABLE = {"read-ahead": "setra", "filesystem-read-ahead": "setfra", "read-only": "setro", "read-write": "setrw"}
_READABLE = ("getro", "getsz", "getss", "getpbsz", "getiomin", "getioopt", "getalignoff", "getmaxsect", "getsize64")


def _df(ctx: ReadContext, flags: str) -> str:
    # df fails if it cannot look into any one mount, but still lists the rest.
    done = ctx.query(["df", f"-{flags}"])
    return done.stdout or done.check("list the file systems").stdout


def _flags(args: str) -> str:
    if args.strip("-al"):
        raise ArgumentError(f"'args' takes a for all file systems and l for local ones, not {args!r}")
    return args.replace("-", "")


@function("disk.usage", read_only=True)
def usage(ctx: ReadContext, args: str = "") -> dict[str, dict[str, str]]:
    """Give the size and use of each mounted file system. `args` is `a` for all of them, or `l` for local ones.

    Example: natron exec '*' disk.usage
    """
    keys = ("filesystem", "1K-blocks", "used", "available", "capacity")
    return {row[-1]: dict(zip(keys, row, strict=False)) for row in _BLOCKS.findall(_df(ctx, f"Pk{_flags(args)}"))}


def parse_bsd_inodes(listing: str) -> list[tuple[str, ...]]:
    rows = _BSD_INODES.findall(listing)
    return [(device, str(int(used) + int(free)), used, free, use, mount) for device, used, free, use, mount in rows]


@function("disk.inodeusage", read_only=True)
def inodeusage(ctx: ReadContext, args: str = "") -> dict[str, dict[str, str]]:
    """Give the inodes of each mounted file system."""
    listing = _df(ctx, f"{'P' if is_linux() else 'k'}i{_flags(args)}")
    rows = _BLOCKS.findall(listing) if is_linux() else parse_bsd_inodes(listing)
    return {row[-1]: dict(zip(("filesystem", "inodes", "used", "free", "use"), row, strict=False)) for row in rows}


@function("disk.percent", read_only=True)
def percent(ctx: ReadContext, args: str | None = None) -> dict[str, str] | str:
    """Give how full each file system is, or the one mounted at `args`.

    Example: natron exec '*' disk.percent /var
    """
    found = {mount: each["capacity"] for mount, each in usage(ctx).items()}
    if args and args not in found:
        raise CommandError(f"Nothing is mounted at {args}", hint=f"The mount points are {', '.join(found)}")
    return found[args] if args else found


@function("disk.get_fstype_from_path", read_only=True)
def get_fstype_from_path(ctx: ReadContext, path: AbsPath) -> str:
    """Give the type of the file system that holds a path."""
    listing = ctx.query(["df", "-T", *["-P"] * is_linux(), path]).check(f"find the file system of {path}").stdout
    return listing.splitlines()[-1].split()[1]


@function("disk.blkid", read_only=True)
def blkid(ctx: ReadContext, device: AbsPath | None = None, token: str | None = None) -> dict[str, dict[str, str]]:
    """Give the label, UUID and type of each block device, of one, or of those with a `token` such as `TYPE=ext4`."""
    done = ctx.query(["blkid", *(["-t", token] if token else []), *([device] if device else [])])
    if done.retcode == _NOTHING_FOUND:
        return {}
    found = parse_blkid(done.check("list the block devices").stdout)
    key, _, value = (token or "").partition("=")  # BusyBox's blkid ignores -t.
    return {name: tags for name, tags in found.items() if not token or tags.get(key) == value.strip('"')}


@function("disk.fstype", read_only=True)
def fstype(ctx: ReadContext, device: AbsPath) -> str:
    """Give the type of the file system on a device, or an empty string."""
    return (tags_of(ctx, device) or {}).get("TYPE", "")


@function("disk.format", exclusive=True)
def format_(
    ctx: Context,
    device: AbsPath,
    fs_type: str = "ext4",
    inode_size: int | None = None,
    lazy_itable_init: int | None = None,
    fat: int | None = None,
    force: bool = False,
) -> bool:
    """Make a file system on a device. One that holds anything, such as a partition table, needs `force`."""
    if not force:
        refuse_to_erase(device, contents(ctx, device)[1])
    is_ext, tool = fs_type.startswith("ext"), f"mkfs.{plain_name('file system', fs_type)}"
    argv = [tool] if ctx.host.shell.which(tool) else ["mkfs", "-t", fs_type]  # BusyBox has no mkfs.
    if inode_size:
        argv += ["-i", str(inode_size) if is_ext else f"size={inode_size}"]
    if lazy_itable_init is not None and is_ext:
        argv += ["-E", f"lazy_itable_init={lazy_itable_init}"]
    if fat and fs_type.endswith("fat"):
        argv += ["-F", str(fat)]
    if force and (is_ext or fs_type in ("xfs", "btrfs")):
        argv.append("-F" if is_ext else "-f")
    ctx.run([*argv, device]).check(f"format {device}")
    if (made := fstype(ctx, device)) and not same_type(made, fs_type):
        raise CommandError(f"{device} was formatted, but holds {made} and not {fs_type}", hint="It may be too small")
    return True


@function("disk.wipe")
def wipe(ctx: Context, device: AbsPath) -> bool:
    """Erase the signatures of file systems and partition tables from a device."""
    return ctx.run(["wipefs", "--all", device]).check(f"wipe {device}").ok


@function("disk.resize2fs")
def resize2fs(ctx: Context, device: AbsPath) -> bool:
    """Grow an ext file system to fill its device."""
    return ctx.run(["resize2fs", device]).check(f"resize {device}").ok


@function("disk.dump", read_only=True)
def dump(ctx: ReadContext, device: AbsPath, args: Any = None) -> dict[str, str]:
    """Give a block device's sizes and settings under `blockdev`'s names, or those listed in `args`."""
    names = (*_READABLE, "getra", "getfra")
    values = ctx.query(["blockdev", *(f"--{name}" for name in names), device]).check(f"read {device}").stdout.split()
    return {name: value for name, value in zip(names, values, strict=True) if not args or name in args}


@function("disk.tune")
def tune(ctx: Context, device: AbsPath, **settings: Any) -> dict[str, str]:
    """Set a block device's `read-ahead`, `filesystem-read-ahead`, `read-only` or `read-write`."""
    if not settings or not settings.keys() <= _TUNABLE.keys():
        raise ArgumentError(f"disk.tune takes one or more of {', '.join(_TUNABLE)}")
    argv = ["blockdev"]
    for key, value in settings.items():
        if key.endswith("ahead"):
            argv += [f"--{_TUNABLE[key]}", plain_name("read-ahead", str(value))]
        else:
            argv.append("--setro" if (key == "read-only") == bool(value) else "--setrw")
    ctx.run([*argv, device]).check(f"tune {device}")
    return dump(ctx, device, [_TUNABLE[key].replace("set", "get").replace("rw", "ro") for key in settings])
