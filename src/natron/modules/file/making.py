"""Making, copying, moving and removing paths."""

from __future__ import annotations

import os
import time
from typing import Any, Literal

from natron.modules.file import Path
from natron.sdk import AbsPath, ArgumentError, CommandError, Context, Mode, function
from natron.system.access import Access, Account
from natron.system.filesteps import Link, Move, Remove, Step, copy_steps, make_folders, run_steps


@function("file.mkdir")
def mkdir(ctx: Context, dir_path: Path, user: Account = None, group: Account = None, mode: Mode | None = None) -> bool:
    """Make a directory and its parents. The owner and mode go only to those that are new."""
    run_steps(ctx.files, make_folders(ctx.files, dir_path, Access(user, group, mode)))
    return True


@function("file.makedirs")
def makedirs(
    ctx: Context, path: Path, user: Account = None, group: Account = None, mode: Mode | None = None
) -> str | None:
    """Make the directory that would hold `path`. End the path with `/` to make it too."""
    folder = os.path.normpath(os.path.dirname(path))
    if os.path.isdir(folder):
        return f"Directory '{folder}' already exists"
    mkdir(ctx, folder, user, group, mode)
    return None


@function("file.makedirs_perms")
def makedirs_perms(ctx: Context, name: Path, user: Account = None, group: Account = None, mode: Mode = 0o755) -> None:
    """Make a directory and its parents, each with this owner and mode."""
    mkdir(ctx, name, user, group, mode)


@function("file.touch")
def touch(ctx: Context, name: Path, atime: float | None = None, mtime: float | None = None) -> bool:
    """Create an empty file if there is none, and set its times: to now, or to these epoch seconds."""
    if not os.path.exists(name):
        ctx.files.write_atomically(name, b"")
    now = time.time()
    times = (now if atime is None else atime, now if mtime is None else mtime)
    os.utime(name, None if atime is None and mtime is None else times)
    return True


@function("file.link")
def link(ctx: Context, src: AbsPath, path: Path) -> bool:
    """Make a hard link at `path` to `src`."""
    os.link(src, path)
    return True


@function("file.symlink")
def symlink(
    ctx: Context,
    src: str,
    path: AbsPath,
    force: bool = False,
    atomic: bool = False,
    follow_symlinks: bool = True,  # A link counts as present even if it dangles.
) -> bool:
    """Make a symbolic link at `path` to `src`. `force` or `atomic` replaces another link there, in one step."""
    have = ctx.files.inspect(path, follow=False)
    if have and have.target == src:
        return True
    if have and (have.kind != "link" or not (force or atomic)):
        raise CommandError(
            f"Found existing symlink: {path}" if have.kind == "link" else f"Existing path is not a symlink: {path}"
        )
    Link(path, src).run(ctx.files)
    return True


@function("file.rename")
def rename(ctx: Context, src: AbsPath, dst: Path) -> bool:
    """Rename a file or directory."""
    Move(src, dst).run(ctx.files)
    return True


@function("file.move")
def move(ctx: Context, src: AbsPath, dst: AbsPath, disallow_copy_and_unlink: bool = False) -> dict[str, Any]:
    """Move a file or directory to `dst`, or into it if that is a directory.

    Between file systems it is copied and removed, unless `disallow_copy_and_unlink`.
    """
    origin = os.path.normpath(src)
    if disallow_copy_and_unlink:
        os.rename(origin, dst)
    else:
        Move(origin, os.path.join(dst, os.path.basename(origin)) if os.path.isdir(dst) else dst).run(ctx.files)
    return {"result": True, "comment": f"'{src}' moved to '{dst}'"}


@function("file.copy")
def copy(ctx: Context, src: AbsPath, dst: Path, recurse: Any = False, remove_existing: bool = False) -> bool:
    """Copy a file, or with `recurse` a directory, keeping modes and, for root, owners.

    A directory is merged into `dst`, unless `remove_existing` clears that first.
    """
    origin, target = os.path.realpath(src), os.path.realpath(dst)
    if not os.path.exists(origin):
        raise CommandError(f"No such file or directory '{src}'")
    if f"{target}/".startswith(f"{origin}/") or (remove_existing and origin.startswith(f"{target.rstrip('/')}/")):
        raise CommandError(f"Cannot copy {src} to {dst}: one is inside the other")
    steps: list[Step] = []
    if os.path.isdir(origin):
        # Checked only here: as a `check_cmd`, a copy of a file gets the temporary file's path in this place.
        if str(recurse).lower() not in ("true", "yes", "1"):
            raise ArgumentError(f"{src} is a directory", hint="Set recurse=True to copy it")
        steps = [*([Remove(target)] if remove_existing else []), *make_folders(ctx.files, os.path.dirname(target))]
    run_steps(ctx.files, steps + copy_steps(ctx.files, origin, target, preserve=os.geteuid() == 0))
    return True


@function("file.remove")
def remove(
    ctx: Context,
    path: AbsPath,
    **kwargs: Any,  # For Windows.
) -> bool:
    """Remove a file, a link or a whole directory, and say whether there was one."""
    path = path.rstrip("/") or "/"
    if os.path.realpath(path) == "/" and not os.path.islink(path):
        raise ArgumentError("Refusing to remove /")
    existed = os.path.lexists(path)
    Remove(path).run(ctx.files)
    return existed


@function("file.rmdir")
def rmdir(
    ctx: Context, path: AbsPath, recurse: bool = False, verbose: bool = False, older_than: int | None = None
) -> bool | dict[str, Any]:
    """Remove an empty directory and, with `recurse`, the empty ones under it, if unchanged for `older_than` days."""
    if not os.path.isdir(path := os.path.normpath(path)):
        raise ArgumentError(f"{path} is not a directory")
    deleted = ctx.files.empty_folders(path, recurse, older_than)
    for folder in deleted:
        os.rmdir(folder)
    errors = [] if path in deleted or older_than else [[path, "Directory not empty"]]
    return {"deleted": deleted, "errors": errors, "result": not errors} if verbose else not errors


@function("file.mknod")
def mknod(
    ctx: Context,
    name: AbsPath,
    ntype: Literal["c", "b", "p"],
    major: int = 0,
    minor: int = 0,
    user: Account = None,
    group: Account = None,
    mode: Mode = 0o600,
) -> dict[str, Any]:
    """Make a character device (c), block device (b) or FIFO (p), and give a state's result."""
    from natron.modules.file.managing import carry_out
    from natron.states.file.absent import mknod as plan

    return carry_out(ctx, name, plan(ctx, name, ntype, major, minor, user, group, mode))


@function("file.mknod_chrdev")
def mknod_chrdev(
    ctx: Context, name: AbsPath, major: int, minor: int, user: Account = None, group: Account = None, mode: Mode = 0o660
) -> dict[str, Any]:
    """Make a character device."""
    return mknod(ctx, name, "c", major, minor, user, group, mode)


@function("file.mknod_blkdev")
def mknod_blkdev(
    ctx: Context, name: AbsPath, major: int, minor: int, user: Account = None, group: Account = None, mode: Mode = 0o660
) -> dict[str, Any]:
    """Make a block device."""
    return mknod(ctx, name, "b", major, minor, user, group, mode)


@function("file.mknod_fifo")
def mknod_fifo(
    ctx: Context, name: AbsPath, user: Account = None, group: Account = None, mode: Mode = 0o660
) -> dict[str, Any]:
    """Make a FIFO."""
    return mknod(ctx, name, "p", 0, 0, user, group, mode)
