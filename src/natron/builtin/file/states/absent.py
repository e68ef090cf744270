"""Whether a path is there at all: file.absent, exists, missing, touch and mknod."""

from __future__ import annotations

import os
import stat
import time
from typing import Literal

from natron.builtin.file.outcomes import not_there
from natron.host.access import Access
from natron.host.files import normal
from natron.host.filesteps import Adjust, MakeNode, Remove, SetAccess, Write, make_folders
from natron.sdk import AbsPath, ArgumentError, CommandError, Mode, Plan, ReadContext, Report, Resource, Reversal, state
from natron.sdk.edits import FileChange

NODE_TYPES = {
    "c": (stat.S_IFCHR, "Character device"),
    "b": (stat.S_IFBLK, "Block device"),
    "p": (stat.S_IFIFO, "Fifo pipe"),
}


@state("file.absent", manages=Resource("path", role="removes", drift="snapshot"))
def absent(ctx: ReadContext, name: AbsPath) -> Plan:
    """Remove a file, a link or a whole directory. A link's target is left alone."""
    path = normal(name)
    kind = ctx.files.kind(path, follow=False)
    if kind is None:
        return Plan(settled=f"File {name} is not present")
    if path == "/" or os.path.basename(name.rstrip("/")) in (".", ".."):
        raise ArgumentError(f'Refusing to make "{name}" absent')
    noun, changes = "directory" if kind == "dir" else "file", {"removed": name}
    would = Report(f"{noun.title()} {name} is set for removal", changes)
    done = Report(f"Removed {noun} {name}", changes)
    return Plan(FileChange(ctx, [Remove(path)], would=would, done=done))


@state("file.exists", manages=Resource("path", role="needs", drift="never"))
def exists(ctx: ReadContext, name: str) -> Plan:
    """Fail unless a path exists."""
    if ctx.files.kind(os.path.expanduser(name)):
        return Plan(settled=f"Path {name} exists")
    raise not_there(ctx, f"Specified path {name} does not exist")


@state("file.missing", manages=[])
def missing(ctx: ReadContext, name: str) -> Plan:
    """Fail if a path exists."""
    if ctx.files.kind(os.path.expanduser(name)):
        raise CommandError(f"Specified path {name} exists")
    return Plan(settled=f"Path {name} is missing")


@state("file.touch", manages=Resource("path", drift="never"))
def touch(
    ctx: ReadContext, name: AbsPath, atime: float | None = None, mtime: float | None = None, makedirs: bool = False
) -> Plan:
    """Create an empty file if there is none, and set its times: to now, or to `atime` and `mtime` in epoch seconds."""
    path, now = ctx.files.resolve(name), time.time()
    times = (now if atime is None else atime, now if mtime is None else mtime)
    untimed = atime is None and mtime is None
    stamp = Adjust(path, lambda: os.utime(path, None if untimed else times))
    if ctx.files.kind(path) is None:
        steps = [*(make_folders(ctx.files, os.path.dirname(path)) if makedirs else ()), Write(path, b""), stamp]
        would = Report(f"File {name} is set to be created", {"new": name})
        return Plan(FileChange(ctx, steps, would=would, done=Report(f"Created empty file {name}", {"new": name})))
    found = os.stat(path) if os.path.exists(path) else None
    if found and not untimed and atime in (None, found.st_atime) and mtime in (None, found.st_mtime):
        return Plan(settled=f"File {name} exists and has the correct times")
    would = Report(f"Times set to be updated on file {name}", {"touched": name})
    done = Report(f"Updated times on file {name}", {"touched": name})
    back = found and Reversal(f"Set the times of {name} back", "file.touch", [path, found.st_atime, found.st_mtime])
    return Plan(FileChange(ctx, [stamp], would=would, done=done, reversal=back or None))


@state("file.mknod", manages="path")
def mknod(
    ctx: ReadContext,
    name: AbsPath,
    ntype: Literal["c", "b", "p"],
    major: int = 0,
    minor: int = 0,
    user: str | int | None = None,
    group: str | int | None = None,
    mode: Mode = 0o600,
) -> Plan:
    """Keep a character device (c), block device (b) or FIFO (p). Anything else in its place is never replaced."""
    (file_type, noun), access = NODE_TYPES[ntype], Access(user, group, mode)
    device = 0 if ntype == "p" else os.makedev(major, minor)
    have = ctx.files.inspect(name)
    if have is None:
        done = Report("", {"new": f"{noun} {name} created."})
        would = Report(f"{noun} {name} is set to be created")
        return Plan(FileChange(ctx, [MakeNode(name, file_type, device, access)], would=would, done=done))
    status = os.stat(name) if os.path.exists(name) else None
    if have.kind != "other" or (status and (stat.S_IFMT(status.st_mode), status.st_rdev) != (file_type, device)):
        raise CommandError(f"File {name} exists and is not that {noun.lower()}. Refusing to continue")
    if not (drift := have.drift(access)):
        return Plan(settled=f"{noun} {name} is in the correct state")
    would, done = Report(f"{noun} {name} is set to be changed", drift), Report(f"{noun} {name} updated", drift)
    return Plan(FileChange(ctx, [SetAccess(ctx.files.resolve(name), access)], would=would, done=done))
