"""Whether a mount is the declared one. The kernel hides or respells many options, so only the reliable ones count."""

from __future__ import annotations

import os
import re
import stat

from natron.builtin.mount.fstab import Entry
from natron.builtin.mount.kernel import Mount, device_path
from natron.sdk import Missing, ReadContext

_OPPOSITES = {
    "rw": "ro",
    "suid": "nosuid",
    "dev": "nodev",
    "exec": "noexec",
    "atime": "noatime",
    "diratime": "nodiratime",
}
_NO_DEVICE = ("tmpfs", "ramfs", "proc", "sysfs", "devpts", "devtmpfs", "hugetlbfs", "debugfs", "overlay", "cgroup2")
_SIZE = re.compile(r"size=(\d+)([kmgt]?)", re.IGNORECASE)


def is_bind(entry: Entry) -> bool:
    return not {"bind", "rbind"}.isdisjoint(entry.opts.split(","))


def has_device(ctx: ReadContext, have: Mount, want: Entry, patterns: list[str]) -> bool:
    if any(re.match(pattern, have.device) for pattern in patterns):
        return True
    if is_bind(want):
        return _existing(want.device) and os.path.samefile(want.device, want.name)
    if want.fstype in _NO_DEVICE:
        return have.fstype == want.fstype
    if want.fstype.startswith("fuse") or have.fstype.startswith("fuse."):  # Each names its source in its own way.
        return have.fstype.startswith("fuse")
    if have.device.rstrip("/") == want.device.rstrip("/"):
        return True
    if not re.match(r"/[^/]|[A-Z]+=", want.device):
        return False
    _existing(path := device_path(ctx, want.device))
    if stat.S_ISBLK((found := os.stat(path)).st_mode):
        return have.number == f"{os.major(found.st_rdev)}:{os.minor(found.st_rdev)}" or path == os.path.realpath(
            have.device
        )
    backing = ctx.files.read_bytes(f"/sys/block/{os.path.basename(have.device)}/loop/backing_file") or b""
    return path in (os.path.realpath(have.device), os.fsdecode(backing).rstrip("\n"))


def _existing(device: str) -> bool:
    """What is mounted must not be taken away for a device that is not there."""
    if not os.path.exists(device):
        raise Missing(f"The device {device} does not exist")
    return True


def unmet_options(have: Mount, want: Entry, ignored: list[str]) -> list[str]:
    shown, flags = {*have.opts, *have.superopts[1:]}, {}
    asked = [
        option for option in want.opts.split(",") if option not in ignored and option.partition("=")[0] not in ignored
    ]
    for option in ["rw", *asked] if "defaults" in asked and not is_bind(want) else asked:
        if option in _OPPOSITES or option in _OPPOSITES.values():
            flags[_OPPOSITES.get(option, option)] = option
    unmet = [option for flag, option in flags.items() if (flag in shown) != (flag == option)]
    if have.fstype == "tmpfs" and (sizes := [*filter(None, map(_pages, shown))]):
        unmet += [option for option in asked if _pages(option) not in (None, *sizes)]
    return unmet


def current_options(have: Mount) -> str:
    """The options that remount a file system as it is now."""
    flags = [flag if flag in have.opts else opposite for opposite, flag in _OPPOSITES.items()]
    return ",".join(flags + [option for option in have.superopts if _SIZE.fullmatch(option)])


def _pages(option: str) -> int | None:
    if not (match := _SIZE.fullmatch(option)):
        return None
    return -(-(int(match[1]) << 10 * " kmgt".index(match[2].lower() or " ")) // os.sysconf("SC_PAGE_SIZE"))
