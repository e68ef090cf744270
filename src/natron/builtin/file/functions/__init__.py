"""Look at and change files, folders and links. The names that templates use most are here, so that they load fast."""

from __future__ import annotations

import os
from typing import Any

from natron.sdk import Context, function
from natron.sdk.arguments import Path


@function("file.file_exists", read_only=True)
def file_exists(ctx: Context, path: Path) -> bool:
    """Whether a path is a file, or a link to one."""
    return os.path.isfile(path)


@function("file.directory_exists", read_only=True)
def directory_exists(ctx: Context, path: Path) -> bool:
    """Whether a path is a directory, or a link to one."""
    return os.path.isdir(path)


@function("file.is_link", read_only=True)
def is_link(
    ctx: Context,
    path: Path,
    nostat: bool = False,  # For Windows.
) -> bool:
    """Whether a path is a symbolic link."""
    return os.path.islink(path)


@function("file.path_exists_glob", read_only=True)
def path_exists_glob(ctx: Context, path: Path) -> bool:
    """Whether any path matches a glob."""
    import glob

    return any(glob.iglob(path))


@function("file.basename", read_only=True)
def basename(ctx: Context, path: str) -> str:
    """The last part of a path."""
    return os.path.basename(path)


@function("file.dirname", read_only=True)
def dirname(ctx: Context, path: str) -> str:
    """A path without its last part."""
    return os.path.dirname(path)


@function("file.join", read_only=True)
def join(ctx: Context, *args: Any) -> str:
    """Join the parts of a path."""
    return os.path.join("", *map(str, args))


@function("file.normpath", read_only=True)
def normpath(ctx: Context, path: str) -> str:
    """A path without doubled slashes, `.` or `..`."""
    return os.path.normpath(path)


@function("file.pardir", read_only=True)
def pardir(ctx: Context) -> str:
    """The name for a parent directory: `..`."""
    return os.pardir
