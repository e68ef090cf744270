"""Temporary files and folders beside their destination, named so that what a killed process left can be told."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import stat
import time
from collections.abc import Iterator

_PREFIX = ".natron-"
_NAME = r"\.natron-(?:([0-9a-f]{4})([0-9a-f]{6})[0-9a-f]{8}(?:\..*)?|[0-9a-f]{12})"
_HELD = "held"
_ABANDONED_AFTER = 86400
"""Seconds, for a process of another host or container, which cannot be asked whether it lives."""


@functools.cache
def _host() -> str:
    namespace = os.stat("/proc/self/ns/pid").st_ino if os.path.exists("/proc/self/ns/pid") else 0
    return f"{int.from_bytes(os.fsencode(f'{os.uname().nodename}{namespace}')) % 65521:04x}"


def temporary_name(path: str, suffix: str = "") -> str:
    """A hidden name beside `path`, which globs such as `*.conf` do not match."""
    return os.path.join(os.path.dirname(path), f"{_PREFIX}{_host()}{os.getpid():06x}{os.urandom(4).hex()}{suffix}")


def is_temporary(name: str) -> bool:
    return name.startswith(_PREFIX) and re.fullmatch(_NAME, name) is not None


@contextlib.contextmanager
def holding_place(path: str) -> Iterator[str]:
    """A free path in a private folder beside `path`. Whatever is put there is deleted on leaving."""
    os.mkdir(folder := temporary_name(path), 0o700)
    try:
        yield os.path.join(folder, _HELD)
    finally:
        discard(folder)


def discard(path: str) -> None:
    """Delete a temporary file or holding place, if that can be done."""
    with contextlib.suppress(OSError):
        if not stat.S_ISDIR((found := os.lstat(path)).st_mode):
            return os.unlink(path)
        if found.st_uid == os.geteuid() and os.path.lexists(held := os.path.join(path, _HELD)):
            import shutil

            (shutil.rmtree if stat.S_ISDIR(os.lstat(held).st_mode) else os.unlink)(held)
        os.rmdir(path)
    return None


def sweep(folder: str) -> None:
    """Delete what processes that have ended left in a folder."""
    with contextlib.suppress(OSError), os.scandir(folder or ".") as entries:
        for entry in entries:
            if entry.name.startswith(_PREFIX) and (match := re.fullmatch(_NAME, entry.name)):
                if match[1] == _host():
                    abandoned = not _is_running(int(match[2], 16))
                else:
                    abandoned = time.time() - entry.stat(follow_symlinks=False).st_ctime > _ABANDONED_AFTER
                if abandoned:
                    discard(entry.path)


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True
