"""What is known about a path: its status, size, hash and content."""

from __future__ import annotations

import os
import stat
from typing import Any, Literal

from natron.host.access import group_name, octal, user_name
from natron.host.files import Blob, hash_content, open_finite
from natron.host.lines import decode
from natron.sdk import AbsPath, ArgumentError, CommandError, Context, function
from natron.sdk.arguments import Path

_TYPES = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "dir",
    stat.S_IFLNK: "link",
    stat.S_IFCHR: "char",
    stat.S_IFBLK: "block",
    stat.S_IFIFO: "pipe",
    stat.S_IFSOCK: "socket",
}


def status_of(path: str, follow_symlinks: bool = True) -> os.stat_result:
    """A dangling link stands for itself."""
    if not os.path.lexists(path):
        raise CommandError(f"Path not found: {path}")
    return os.stat(path, follow_symlinks=follow_symlinks and os.path.exists(path))


def _type(path: str) -> str | None:
    return _TYPES.get(stat.S_IFMT(os.stat(path).st_mode)) if os.path.exists(path) else None


@function("file.stats", read_only=True)
def stats(ctx: Context, path: Path, hash_type: str | None = None, follow_symlinks: bool = True) -> dict[str, Any]:
    """A path's type, owner, mode, size and times; with `hash_type`, its hash too."""
    status = status_of(path, follow_symlinks)
    return {
        "inode": status.st_ino,
        "uid": status.st_uid,
        "gid": status.st_gid,
        "group": group_name(status.st_gid),
        "user": user_name(status.st_uid),
        "atime": status.st_atime,
        "mtime": status.st_mtime,
        "ctime": status.st_ctime,
        "size": status.st_size,
        "mode": octal(stat.S_IMODE(status.st_mode)),
        **({"sum": get_hash(ctx, path, hash_type)} if hash_type else {}),
        "type": _TYPES.get(stat.S_IFMT(status.st_mode), "file"),
        "target": os.path.realpath(path),
    }


@function("file.lstat", read_only=True)
def lstat(ctx: Context, path: AbsPath) -> dict[str, Any]:
    """The raw status of a path, not following a link; empty if there is none."""
    if not os.path.lexists(path):
        return {}
    status = os.lstat(path)
    return {
        f"st_{key}": getattr(status, f"st_{key}")
        for key in ("atime", "ctime", "gid", "mode", "mtime", "nlink", "size", "uid")
    }


@function("file.statvfs", read_only=True)
def statvfs(ctx: Context, path: AbsPath) -> dict[str, int]:
    """The status of the file system that holds a path."""
    status = os.statvfs(path)
    keys = ("bavail", "bfree", "blocks", "bsize", "favail", "ffree", "files", "flag", "frsize", "namemax")
    return {f"f_{key}": getattr(status, f"f_{key}") for key in keys}


@function("file.access", read_only=True)
def access(ctx: Context, path: AbsPath, mode: Literal["f", "r", "w", "x"]) -> bool:
    """Whether a path exists (f), or the minion may read (r), write (w) or execute (x) it."""
    return os.access(path, {"f": os.F_OK, "r": os.R_OK, "w": os.W_OK, "x": os.X_OK}[mode])


@function("file.is_hardlink", read_only=True)
def is_hardlink(ctx: Context, path: Path) -> bool:
    """Whether a file has more than one name."""
    return os.path.isfile(path) and os.lstat(path).st_nlink > 1


@function("file.is_chrdev", read_only=True)
def is_chrdev(ctx: Context, name: Path) -> bool:
    """Whether a path is a character device."""
    return _type(name) == "char"


@function("file.is_blkdev", read_only=True)
def is_blkdev(ctx: Context, name: Path) -> bool:
    """Whether a path is a block device."""
    return _type(name) == "block"


@function("file.is_fifo", read_only=True)
def is_fifo(ctx: Context, name: Path) -> bool:
    """Whether a path is a FIFO."""
    return _type(name) == "pipe"


@function("file.get_devmm", read_only=True)
def get_devmm(ctx: Context, name: Path) -> tuple[int, int]:
    """A device's major and minor numbers; zeros for anything else."""
    device = os.stat(name).st_rdev if _type(name) in ("char", "block") else 0
    return os.major(device), os.minor(device)


@function("file.readlink", read_only=True)
def readlink(ctx: Context, path: AbsPath, canonicalize: bool = False) -> str:
    """Where a link points; with `canonicalize`, the real path at the end of all links."""
    if not os.path.islink(path):
        raise ArgumentError(f"{path} is not a symbolic link")
    return os.path.realpath(path) if canonicalize else os.readlink(path)


@function("file.readdir", read_only=True)
def readdir(ctx: Context, path: AbsPath) -> list[str]:
    """The names in a directory, with `.` and `..`."""
    return [".", "..", *sorted(os.listdir(path))]


@function("file.read", read_only=True)
def read(ctx: Context, path: Path, binary: bool = False) -> str | bytes:
    """A file's text, or with `binary` its bytes."""
    with open_finite(path) as file:
        return file.read() if binary else decode(file.read()).replace("\r\n", "\n")


@function("file.seek_read", read_only=True)
def seek_read(ctx: Context, path: Path, size: int, offset: int) -> bytes:
    """`size` bytes of a file, from `offset`."""
    if _type(path) == "pipe":
        raise CommandError(f"{path} is a FIFO")
    with open(path, "rb") as file:
        file.seek(offset)
        return file.read(size)


@function("file.get_hash", read_only=True)
def get_hash(
    ctx: Context,
    path: Path,
    form: str = "sha256",
    chunk_size: int = 65536,  # Only tunes Salt's reading.
) -> str:
    """A file's hash, in hexadecimal."""
    return hash_content(Blob.of(path), form)


@function("file.get_sum", read_only=True)
def get_sum(ctx: Context, path: Path, form: str = "sha256") -> str:
    """As `file.get_hash`, but the text `File not found` if there is no such file."""
    return get_hash(ctx, path, form) if os.path.isfile(path) else "File not found"


@function("file.check_hash", read_only=True)
def check_hash(ctx: Context, path: Path, file_hash: str) -> bool:
    """Whether a file has a hash, given as `sha256=HEX` or as the digits alone."""
    from natron.fileserver.checksums import parse_checksum

    form, _, digits = file_hash.lower().replace(":", "=").rpartition("=")
    return get_hash(ctx, path, form or parse_checksum(digits).hash_type) == digits


@function("file.diskusage", read_only=True)
def diskusage(ctx: Context, path: Path) -> int:
    """The bytes in a file, or in all the files under a directory. A file with several names counts once."""
    paths = [os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names]
    statuses = map(os.lstat, paths) if os.path.isdir(path) else [status_of(path)]
    return sum({(status.st_dev, status.st_ino): status.st_size for status in statuses}.values())


@function("file.open_files", read_only=True)
def open_files(ctx: Context, by_pid: bool = False) -> list[str] | dict[int, list[str]]:
    """The regular files that processes hold open, all together or by process id."""
    import psutil

    processes = psutil.process_iter(["open_files"])
    held = {process.pid: sorted({file.path for file in process.info["open_files"] or ()}) for process in processes}
    return held if by_pid else sorted({path for paths in held.values() for path in paths})
