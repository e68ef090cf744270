"""Helpers for files."""

from __future__ import annotations

import contextlib
import fcntl
import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from typing import IO, Any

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
