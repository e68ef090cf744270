"""Making, copying, moving and removing paths."""

from __future__ import annotations

import os
import time
from typing import Any, Literal

from natron.host.access import Access, Account
from natron.host.files import is_within, normal
from natron.host.filesteps import Link, Move, Remove, Step, copy_steps, make_folders, run_steps
from natron.sdk import AbsPath, ArgumentError, CommandError, Context, Mode, function
from natron.sdk.arguments import Path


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
        ctx.files.append(name, b"")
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
    _move(ctx, src, dst)
    return True


@function("file.move")
def move(ctx: Context, src: AbsPath, dst: AbsPath, disallow_copy_and_unlink: bool = False) -> dict[str, Any]:
    """Move a file or directory to `dst`, or into it if that is a directory.

    Between file systems it is copied and removed, unless `disallow_copy_and_unlink`.
    """
    into = os.path.isdir(dst) and not disallow_copy_and_unlink
    path = os.path.join(dst, os.path.basename(normal(src))) if into else dst
    if into and os.path.lexists(path):
        raise CommandError(f"Destination path '{path}' already exists", hint="Give that path to replace it")
    _move(ctx, src, path, may_copy=not disallow_copy_and_unlink)
    return {"result": True, "comment": f"'{src}' moved to '{dst}'"}


def _move(ctx: Context, src: str, dst: str, may_copy: bool = True) -> None:
    _check_slash(dst, os.path.isdir(src) and not os.path.islink(normal(src)))
    run_steps(ctx.files, [Move(normal(src), normal(dst), may_copy=may_copy)])


def _check_slash(dst: str, is_folder: bool) -> None:
    if dst.endswith("/") and not is_folder:
        problem = "is a directory: give the file's whole new path" if os.path.isdir(dst) else "is not a directory"
        raise CommandError(f"{dst} {problem}")


@function("file.copy")
def copy(ctx: Context, src: AbsPath, dst: Path, recurse: Any = False, remove_existing: bool = False) -> bool:
    """Copy a file, or with `recurse` a directory, keeping modes and, for root, owners.

    A directory is merged into `dst`, unless `remove_existing` clears that first.
    """
    origin, target = os.path.realpath(src), os.path.realpath(dst)
    if not os.path.exists(origin):
        raise CommandError(f"No such file or directory '{src}'")
    _check_slash(dst, os.path.isdir(origin))
    if ctx.files.relies_on(target, origin) or (remove_existing and ctx.files.relies_on(src, target)):
        raise CommandError(f"Cannot copy {src} to {dst}: one is inside the other")
    steps: list[Step] = []
    if os.path.isdir(origin):
        # Checked only here: as a `check_cmd`, a copy of a file gets the temporary file's path in this place.
        if str(recurse).lower() not in ("true", "yes", "1"):
            raise ArgumentError(f"{src} is a directory", hint="Set recurse=True to copy it")
        steps = [*([Remove(target)] if remove_existing else []), *make_folders(ctx.files, os.path.dirname(target))]
    copies = copy_steps(ctx.files, origin, target, preserve=os.geteuid() == 0)
    real = ctx.files.real
    for step in () if remove_existing else copies:  # A merge may lead back into the source, through a link or a parent.
        if is_within(os.path.join(real(os.path.dirname(step.path)), os.path.basename(step.path)), origin):
            raise CommandError(f"Cannot copy {src} to {dst}: {step.path} is inside the source")
    run_steps(ctx.files, steps + copies)
    return True


@function("file.remove")
def remove(
    ctx: Context,
    path: AbsPath,
    force: bool = False,  # For Windows.
) -> bool:
    """Remove a file, a link or a whole directory, and say whether there was one."""
    if normal(path) == "/" or os.path.basename(path.rstrip("/")) in (".", ".."):
        raise ArgumentError(f"Refusing to remove {path}")
    existed = os.path.lexists(path := normal(path))
    run_steps(ctx.files, [Remove(path)])
    return existed


@function("file.rmdir")
def rmdir(
    ctx: Context, path: AbsPath, recurse: bool = False, verbose: bool = False, older_than: int | None = None
) -> bool | dict[str, Any]:
    """Remove an empty directory and, with `recurse`, the empty ones under it, if unchanged for `older_than` days."""
    if not os.path.isdir(path := normal(path)) or os.path.islink(path):
        raise ArgumentError(f"{path} is not a directory")
    deleted = ctx.files.empty_folders(path, recurse, older_than)
    for folder in deleted:
        os.rmdir(folder)
    errors = [] if path in deleted or older_than else ctx.files.occupied_folders(path, recurse, deleted)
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
    from natron.builtin.file.functions.managing import carry_out
    from natron.builtin.file.states.absent import mknod as plan

    return carry_out(ctx, name, ctx.look(plan, name, ntype, major, minor, user, group, mode))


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
