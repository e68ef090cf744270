"""What a block device or a disk image holds."""

from __future__ import annotations

import os
import re
import stat

from natron.errors import CommandError
from natron.grains.probe import is_linux
from natron.host.shell import Shell
from natron.sdk import ReadContext

_NOTHING_FOUND = 2
_EDGE = 1 << 20
_KNOWN_AS = {"fat": "vfat", "msdos": "vfat", "msdosfs": "vfat", "ntfs3": "ntfs", "ntfs-3g": "ntfs"}


def same_type(one: str, other: str) -> bool:
    return _KNOWN_AS.get(one, one) == _KNOWN_AS.get(other, other)


def parse_blkid(listing: str) -> dict[str, dict[str, str]]:
    """The tags of each device in blkid's plain output, which is the only one that BusyBox's has."""
    return {
        name: {key: re.sub(r"\\(.)", r"\1", value) for key, value in re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', tags)}
        for name, tags in re.findall(r'^(.+?): (\w+=".*)$', listing, re.MULTILINE)
    }


def probe(shell: Shell, device: str) -> dict[str, str] | None:
    """A device's tags. None if BusyBox's blkid found none, which proves nothing: it knows few signatures."""
    done = shell.run(["blkid", "-p", device])
    if done.retcode == _NOTHING_FOUND and not done.stderr:
        return {}
    return next(iter(parse_blkid(done.check(f"probe {device}").stdout).values()), None)


def holdings(device: str, tags: dict[str, str] | None) -> str:
    """What formatting would erase, in words; empty if nothing. `tags` is None if no tool can vouch for the device."""
    if tags and "TYPE" in tags:
        return f"a file system or volume of the type {tags['TYPE']}"
    if tags and "PTTYPE" in tags:
        return f"a partition table of the type {tags['PTTYPE']}"
    try:
        with open(device, "rb") as file:
            head = file.read(_EDGE)
            if tags is None:
                file.seek(max(file.seek(0, os.SEEK_END) - _EDGE, 0))
                is_used = bool((head + file.read(_EDGE)).strip(b"\0"))
            else:  # A blank encrypted device reads as noise. A file that starts with data is an archive, say.
                is_used = stat.S_ISREG(os.fstat(file.fileno()).st_mode) and head[:1] not in (b"", b"\0")
    except OSError as error:
        raise CommandError(f"Cannot tell what {device} holds: {error.strerror}") from None
    return "data of an unknown kind" if is_used else ""


def tags_of(ctx: ReadContext, device: str) -> dict[str, str] | None:
    if is_linux():
        return probe(ctx.host.shell, device)
    found = ctx.query(["fstyp", "-u", device]).stdout.strip()  # It knows no partition tables.
    return {"TYPE": found} if found else None


def contents(ctx: ReadContext, device: str) -> tuple[str, str]:
    """The type of a device's file system, and in words whatever formatting would erase."""
    tags = tags_of(ctx, device)
    return (tags or {}).get("TYPE", ""), holdings(device, tags)


def refuse_to_erase(device: str, held: str) -> None:
    if held:
        raise CommandError(f"{device} already holds {held}", hint="If this is the right device, force=True erases it")
