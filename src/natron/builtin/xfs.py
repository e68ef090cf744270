"""XFS file systems."""

from __future__ import annotations

import re
from typing import Any

from natron.builtin.disk import contents, refuse_to_erase
from natron.sdk import AbsPath, ArgumentError, Context, ReadContext, function

Geometry = dict[str, dict[str, str]]


def _geometry(listing: str) -> Geometry:
    found: Geometry = {}
    section: dict[str, str] = {}
    for title, rest in re.findall(r"^([\w-]*) *=(.*)$", listing, re.MULTILINE):
        lead, *settings = re.split(r",?\s+([\w-]+)=", rest)
        if title:
            section = found[title] = {"section": lead.strip() or title}
        section |= {key: value.strip() for key, value in zip(settings[::2], settings[1::2], strict=True)}
    return found


@function("xfs.info", read_only=True)
def info(ctx: ReadContext, device: AbsPath) -> Geometry:
    """The geometry of the file system on a device, or at a mount point."""
    return _geometry(ctx.query(["xfs_info", device]).check(f"read the file system on {device}").stdout)


@function("xfs.mkfs", exclusive=True)
def mkfs(
    ctx: Context,
    device: AbsPath,
    label: str | None = None,
    ssize: str | None = None,
    noforce: bool | None = None,
    bso: str | None = None,
    gmo: str | None = None,
    ino: str | None = None,
    lso: str | None = None,
    rso: str | None = None,
    nmo: str | None = None,
    dso: str | None = None,
    force: bool = False,
) -> Geometry:
    """Make a file system. A device that holds anything needs `force`, or `noforce=False`.

    `bso`, `gmo`, `ino`, `lso`, `rso`, `nmo` and `dso` are what mkfs.xfs takes as -b, -m, -i, -l, -r, -n and -d.

    Example: natron exec 'db*' xfs.mkfs /dev/sdb1 label=data dso=su=32k,sw=6
    """
    if not (force := force or noforce is False):
        refuse_to_erase(device, contents(ctx, device)[1])
    sector = f"size={ssize}" if ssize and "=" not in ssize else ssize
    options = {"L": label, "s": sector, "b": bso, "m": gmo, "i": ino, "l": lso, "r": rso, "n": nmo, "d": dso}
    flags = [word for flag, value in options.items() if value for word in (f"-{flag}", value)]
    return _geometry(ctx.run(["mkfs.xfs", *["-f"] * force, *flags, device]).check(f"format {device}").stdout)


@function("xfs.modify", exclusive=True)
def modify(
    ctx: Context, device: AbsPath, label: str | None = None, lazy_counting: bool | None = None, uuid: Any = None
) -> dict[str, str]:
    """Change a file system that is not mounted. `uuid` is a UUID, True for a new one, or False for none."""
    if isinstance(uuid, bool):
        uuid = "generate" if uuid else "nil"
    options = {"L": label, "c": None if lazy_counting is None else int(lazy_counting), "U": uuid}
    if not (flags := [word for flag, value in options.items() if value is not None for word in (f"-{flag}", value)]):
        raise ArgumentError("xfs.modify takes one or more of label, lazy_counting and uuid")
    if not re.fullmatch(r"[\w.+-]{0,12}", label or "", re.ASCII):  # xfs_admin hands it to a shell.
        raise ArgumentError("'label' must be at most 12 letters, digits and the signs _.+-")
    if uuid is not None and not re.fullmatch(r"[\w-]+", str(uuid)):
        raise ArgumentError("'uuid' must be a UUID, True or False")
    ctx.run(["xfs_admin", *map(str, flags), device]).check(f"change the file system on {device}")
    return {key.lower(): value for key, value in ctx.call("disk.blkid", device).get(device, {}).items()}
