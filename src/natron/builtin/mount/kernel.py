"""What the kernel has mounted, and the real paths of devices."""

from __future__ import annotations

import os
from typing import NamedTuple

from natron.builtin.mount.fstab import Entry, unescape
from natron.host.lines import decode
from natron.sdk import Missing, ReadContext


class Mount(NamedTuple):
    """A mounted file system. `number` is its device's major and minor, where the kernel gives them."""

    device: str
    fstype: str
    opts: list[str]
    superopts: list[str]
    number: str = ""
    root: str = "/"


def parse_mountinfo(text: str) -> dict[str, Mount]:
    """The topmost mount at each mount point, from Linux's /proc/self/mountinfo."""
    mounts = {}
    for line in text.split("\n")[:-1]:
        left, _, right = line.partition(" - ")
        _, _, number, root, name, opts, *_ = map(unescape, left.split(" "))
        fstype, device, superopts, *_ = map(unescape, right.split(" "))
        mounts[name] = Mount(device, fstype, opts.split(","), superopts.split(","), number, root)
    return mounts


def is_linux(ctx: ReadContext) -> bool:
    return bool(ctx.grains["kernel"] == "Linux")


def mounts(ctx: ReadContext) -> dict[str, Mount]:
    if is_linux(ctx):
        with open("/proc/self/mountinfo", "rb") as file:
            return parse_mountinfo(decode(file.read()))
    listing = ctx.query(["mount", "-p"]).check("list the mounts").stdout
    entries = filter(None, map(Entry.parse, listing.splitlines()))
    return {entry.name: Mount(entry.device, entry.fstype, entry.opts.split(","), []) for entry in entries}


def device_path(ctx: ReadContext, device: str) -> str:
    """The real path of a device, which may be given as `UUID=...` or `LABEL=...`."""
    if device.partition("=")[0] in ("UUID", "LABEL", "PARTUUID", "PARTLABEL"):
        if not (done := ctx.query(["findfs", device])).ok:
            raise Missing(f"There is no device with {device}")
        device = done.stdout.strip()
    return os.path.realpath(device)
