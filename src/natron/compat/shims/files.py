"""Helpers for files."""

from __future__ import annotations

import contextlib
import fcntl
import io
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from typing import IO, Any

from natron.compat import exceptions
from natron.compat.scope import current
from natron.host.access import Access
from natron.host.backups import Backups
from natron.host.files import Files

TEMPFILE_PREFIX = "__salt.tmp."
rename = os.replace


def fopen(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> IO[Any]:
    if "b" not in mode:
        kwargs = {"encoding": "utf-8", "newline": ""} | kwargs
    return open(file, mode, *args, **kwargs)


@contextlib.contextmanager
def flopen(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Iterator[IO[Any]]:
    # Appending puts off the truncation until the lock is held.
    with fopen(file, mode.replace("w", "a"), *args, **kwargs) as handle:
        fcntl.flock(handle, fcntl.LOCK_EX if handle.writable() else fcntl.LOCK_SH)
        if "w" in mode:
            handle.truncate(0)
        yield handle


@contextlib.contextmanager
def atomic_open(filename: str, mode: str = "w") -> Iterator[IO[Any]]:
    buffer: Any = io.BytesIO() if "b" in mode else io.StringIO()
    yield buffer
    safe_atomic_write(filename, buffer.getvalue())


def safe_atomic_write(dst: str, data: str | bytes, backup_mode: str = "", cachedir: str = "") -> None:
    """A new file is private."""
    if backup_mode in ("minion", "both") and os.path.isfile(dst):
        Backups(current().opts).save(Files(), dst)
    access = Access() if os.path.exists(dst) else Access(mode=0o600)
    Files().write_atomically(os.path.abspath(dst), data.encode() if isinstance(data, str) else data, access)


def copyfile(source: str, dest: str, backup_mode: str = "", cachedir: str = "") -> None:
    with open(source, "rb") as file:
        safe_atomic_write(dest, file.read(), backup_mode)


def mkstemp(*args: Any, close_fd: bool = True, **kwargs: Any) -> Any:
    kwargs.setdefault("prefix", TEMPFILE_PREFIX)
    descriptor, path = tempfile.mkstemp(*args, **kwargs)
    if not close_fd:
        return descriptor, path
    os.close(descriptor)
    return path


def safe_rm(tgt: str) -> None:
    with contextlib.suppress(OSError):
        os.remove(tgt)


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)


def rm_rf(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        os.remove(path)


@contextlib.contextmanager
def set_umask(mask: int | None) -> Iterator[None]:
    before = None if mask is None else os.umask(mask)
    try:
        yield
    finally:
        if before is not None:
            os.umask(before)


def is_binary(path: str) -> bool:
    return os.path.isfile(path) and not is_text(path)


def is_text(fp_: Any, blocksize: int = 512) -> bool:
    if hasattr(fp_, "read"):
        return b"\0" not in fp_.read(blocksize)
    with open(fp_, "rb") as file:
        return is_text(file, blocksize)


def is_empty(filename: str) -> bool:
    return os.path.exists(filename) and os.path.getsize(filename) == 0


def normalize_mode(mode: Any) -> str | None:
    return None if mode is None else str(mode).strip("'\"").removeprefix("0o").lstrip("0").zfill(4)


@contextlib.contextmanager
def fpopen(file: Any, *args: Any, uid: int = -1, gid: int = -1, mode: int | None = None) -> Iterator[IO[Any]]:
    """The owner and mode are set before anything is written."""
    with fopen(file, *args) as handle:
        os.fchown(handle.fileno(), uid, gid)
        if mode is not None:
            os.fchmod(handle.fileno(), mode)
        yield handle


@contextlib.contextmanager
def wait_lock(path: str, lock_fn: str | None = None, timeout: float = 5, sleep: float = 0.1) -> Iterator[None]:
    """The lock is a file that exists for as long as it is held."""
    lock, deadline = lock_fn or f"{path}.w", time.monotonic() + timeout
    while True:
        try:
            os.close(os.open(lock, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
            break
        except OSError as error:
            if not isinstance(error, FileExistsError) or time.monotonic() > deadline:
                raise exceptions.FileLockError(f"Cannot take the lock {lock}: {error.strerror}") from None
            time.sleep(sleep)
    try:
        yield
    finally:
        os.remove(lock)


def get_umask() -> int:
    os.umask(mask := os.umask(0o077))
    return mask


def is_fcntl_available(check_sunos: bool = False) -> bool:
    return True


def recursive_copy(source: str, dest: str) -> None:
    shutil.copytree(source, dest, dirs_exist_ok=True)


def safe_walk(top: str, topdown: bool = True, onerror: Any = None, followlinks: bool = True) -> Iterator[Any]:
    """Like `os.walk`, but it enters no folder twice, so a loop of links ends."""
    seen, visits = set(), []
    for parent, folders, names in os.walk(top, True, onerror, followlinks):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        if topdown:
            yield parent, folders, names
        else:
            visits.append((parent, folders, names))
    yield from reversed(visits)


def safe_filename_leaf(file_basename: str) -> str:
    return re.sub(r'[\\:/*?"<>|]', lambda found: f"%{ord(found[0]):02X}", file_basename)


def st_mode_to_octal(mode: Any) -> str:
    return oct(mode)[-4:] if isinstance(mode, int) else ""


def is_readable(path: str) -> bool:
    return os.access(path, os.R_OK)


def is_executable(path: str) -> bool:
    return os.access(path, os.X_OK)


def is_writeable(path: str, check_parent: bool = False) -> bool:
    return os.access(os.path.dirname(path) if check_parent and not os.path.exists(path) else path, os.W_OK)


def clean_path(root: str, path: str, subdir: bool = False, realpath: bool = True) -> str:
    """The path if it is directly in `root` or, with `subdir`, anywhere under it. Otherwise empty."""
    resolve = os.path.realpath if realpath else os.path.abspath
    root = resolve(root)
    path = resolve(os.path.join(root, path))
    return path if (os.path.commonpath([root, path]) if subdir else os.path.dirname(path)) == root else ""


def clean_join(root: str, *paths: str, subdir: bool = False, realpath: bool = True) -> str:
    for path in paths:
        if not (root := clean_path(root, path, subdir, realpath)):
            raise exceptions.SaltValidationError(f"Invalid path: {path!r}")
    return root
