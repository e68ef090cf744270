"""Mounted file systems, swap, and their entries in fstab."""

from __future__ import annotations

import os
from typing import Any, Literal

from natron.builtin.mount.fstab import (
    FSTAB,
    PASSWORD_OPTIONS,
    Entry,
    Fstab,
    Options,
    hide_password,
    unescape,
)
from natron.builtin.mount.kernel import device_path, is_linux, mounts
from natron.host.lines import decode
from natron.host.listing import plain_name
from natron.sdk import AbsPath, Context, Names, ReadContext, function


@function("mount.active", read_only=True)
def active(ctx: Context, extended: bool = False) -> dict[str, dict[str, Any]]:
    """Each mount point with its `device`, `fstype` and `opts`."""
    found: dict[str, dict[str, Any]] = {}
    for name, each in mounts(ctx).items():
        found[name] = {"device": each.device, "alt_device": each.device, "fstype": each.fstype, "opts": each.opts}
        if extended:
            major, _, minor = each.number.partition(":")
            found[name] |= {"major": major, "minor": minor, "root": each.root, "superopts": each.superopts}
        else:
            found[name]["opts"] = each.opts + [opt for opt in each.superopts[1:] if opt not in each.opts]
    return found


@function("mount.is_mounted", read_only=True)
def is_mounted(ctx: ReadContext, name: AbsPath) -> bool:
    """Whether something is mounted at a path."""
    return os.path.realpath(name) in mounts(ctx)


@function("mount.get_mount_from_path", read_only=True)
def get_mount_from_path(ctx: Context, path: AbsPath) -> str:
    """The mount point of the file system that holds a path."""
    path, points = os.path.realpath(path), mounts(ctx)
    while path != "/" and path not in points:
        path = os.path.dirname(path)
    return path


@function("mount.get_device_from_path", read_only=True)
def get_device_from_path(ctx: Context, path: AbsPath) -> str | None:
    """The device of the file system that holds a path."""
    return found.device if (found := mounts(ctx).get(get_mount_from_path(ctx, path))) else None


@function("mount.fstab", read_only=True)
def fstab(ctx: Context, config: AbsPath = FSTAB) -> dict[str, dict[str, Any]]:
    """The entries by mount point. A mount point that comes again gets a closing underscore."""
    found: dict[str, dict[str, Any]] = {}
    for device, name, fstype, opts, dump, pass_num in Fstab(ctx.files.read_bytes(config)).entries.values():
        while name in found:
            name += "_"
        hide_password(ctx, opts)
        found[name] = {"device": device, "fstype": fstype, "opts": opts.split(","), "dump": dump, "pass": pass_num}
    return found


@function("mount.set_fstab", exclusive=True)
def set_fstab(
    ctx: Context,
    name: str,
    device: str,
    fstype: str,
    opts: Options = "defaults",
    dump: str = "0",
    pass_num: str = "0",
    config: AbsPath = FSTAB,
    test: bool = False,
    match_on: Names | None = None,
    not_change: bool = False,
) -> str:
    """Add or correct an entry. Gives `new`, `change` or `present`."""
    entry = Entry.given(device, name, fstype, opts, dump, pass_num)
    outcome, data = Fstab(ctx.files.read_bytes(config)).with_entry(entry, match_on or ["auto"])
    if outcome == "present" or (outcome == "change" and not_change):
        return "present"
    if not test:
        ctx.files.write_atomically(config, data, keep_links=True)
    return outcome


@function("mount.rm_fstab", exclusive=True)
def rm_fstab(ctx: Context, name: str, device: str | None = None, config: AbsPath = FSTAB) -> bool:
    """Remove a mount point's entry."""
    if (data := Fstab(ctx.files.read_bytes(config)).without(name, device)) is not None:
        ctx.files.write_atomically(config, data, keep_links=True)
    return True


@function("mount.mount")
def mount(
    ctx: Context,
    name: AbsPath,
    device: Any = None,
    mkmnt: bool = False,
    fstype: str = "",
    opts: Options = "defaults",
    user: str | None = None,
    util: Literal["mount"] = "mount",  # Salt's others are for disk images.
) -> bool:
    """Mount a device or, with none, what fstab lists for the mount point.

    Example: natron call mount.mount /mnt/data /dev/sdb1 mkmnt=True
    """
    if mkmnt and not os.path.exists(name):
        ctx.run(["mkdir", "-p", name], user=user).check(f"make {name}")
    password = hide_password(ctx, opts) if fstype in ("cifs", "smb3") else None  # mount.cifs also reads $PASSWD.
    options = [
        opt for opt in opts.split(",") if opt != "defaults" and not (password and opt.startswith(PASSWORD_OPTIONS))
    ]
    argv = ["mount", *(["-t", fstype] if fstype else []), *(["-o", ",".join(options)] if options else [])]
    done = ctx.run(
        [*argv, "--", *([str(device)] if device else []), name], user=user, env={"PASSWD": password} if password else {}
    )
    return done.check(f"mount {name}").ok


@function("mount.remount")
def remount(
    ctx: Context,
    name: AbsPath,
    device: str,
    mkmnt: bool = False,
    fstype: str = "",
    opts: Options = "defaults",
    user: str | None = None,
) -> bool:
    """Give a mount new options, or mount it if it is not mounted."""
    if is_mounted(ctx, name):
        opts = f"{'remount' if is_linux(ctx) else 'update'},{opts}"
    return mount(ctx, name, device, mkmnt, fstype, opts, user)


@function("mount.umount")
def umount(
    ctx: Context,
    name: AbsPath,
    device: str | None = None,  # The mount point identifies the mount.
    user: str | None = None,
    util: Literal["mount"] = "mount",  # Salt's others are for disk images.
    lazy: bool = False,
) -> bool:
    """Unmount what is mounted at a path. With `lazy`, on Linux, detach it even while it is in use."""
    return ctx.run(["umount", *["-l"] * lazy, name], user=user).check(f"unmount {name}").ok


@function("mount.swaps", read_only=True)
def swaps(ctx: ReadContext) -> dict[str, dict[str, str]]:
    """Each active swap area, with sizes in KiB."""
    if not is_linux(ctx):
        rows = [line.split() for line in ctx.query(["swapctl", "-kl"]).check().stdout.splitlines()[1:]]
        return {row[0]: {"type": "partition", "size": row[1], "used": row[2], "priority": "0"} for row in rows}
    listing = decode(ctx.files.read_bytes("/proc/swaps") or b"")  # A kernel without swap has no such file.
    rows = [line.rsplit(None, 4) for line in listing.split("\n")[1:-1]]
    return {unescape(name): dict(zip(("type", "size", "used", "priority"), rest, strict=False)) for name, *rest in rows}


@function("mount.swapon")
def swapon(ctx: Context, name: str, priority: int | None = None) -> dict[str, Any]:
    """Start swapping to a device or file."""
    if new := (path := device_path(ctx, name)) not in swaps(ctx):
        ctx.run(["swapon", *([] if priority is None else ["-p", str(priority)]), path]).check(f"swap to {name}")
    return {"stats": swaps(ctx).get(path, {}), "new": new}


@function("mount.swapoff")
def swapoff(ctx: Context, name: str) -> bool | None:
    """Stop swapping to a device or file. None if it was not in use."""
    if (path := device_path(ctx, plain_name("device", name))) not in swaps(ctx):
        return None
    return ctx.run(["swapoff", path]).check(f"stop swapping to {name}").ok
