"""A private, bounded folder of files that can be fetched again."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator
from typing import BinaryIO

from natron.config.settings import Paths
from natron.data.replacing import replacing
from natron.fileserver.digests import hash_file

CACHE_LIMIT = 2 << 30
_IN_USE_SECONDS = 3600
"""A file used this recently may belong to a running job, so it is never evicted."""


class Cache:
    """Files by name. Past `limit` bytes, those unused for longest go first."""

    def __init__(self, folder: str, limit: int = CACHE_LIMIT) -> None:
        self._folder = folder
        self._limit = limit
        self._verified: dict[str, tuple[int, int]] = {}
        self._added_since_trim: int | None = None

    def path(self, name: str) -> str:
        return f"{self._folder}/{name}"

    def holds(self, name: str, size: int | None = None, sha256: str | None = None) -> bool:
        """Whether the file is there, which counts as a use. With `sha256`, whether it is also undamaged.

        A file is read for that only once in this object's life, unless its status changes.
        """
        path = self.path(name)
        try:
            status = os.stat(path)
            if abs(time.time() - status.st_mtime) > _IN_USE_SECONDS / 10:
                with contextlib.suppress(OSError):
                    os.utime(path)
                status = os.stat(path)
            if size is not None and status.st_size != size:
                return False
            if sha256 is None or self._verified.get(name) == _version(status):
                return True
            if hash_file(path) == sha256:
                self._verified[name] = _version(status)
                return True
        except (FileNotFoundError, NotADirectoryError):
            return False
        except OSError:
            pass
        import logging

        logging.getLogger(__name__).warning("The cached file %s is damaged, and is fetched again", path)
        with contextlib.suppress(OSError):
            os.unlink(path)
        return False

    def vouch_for(self, name: str) -> None:
        """Spare `holds` the reading of a file whose content was checked as it was added."""
        self._verified[name] = _version(os.stat(self.path(name)))

    @contextlib.contextmanager
    def adding(self, name: str) -> Iterator[BinaryIO]:
        if self._added_since_trim is None:
            Paths.ensure(self._folder)
        with replacing(self.path(name)) as file:
            yield file
            size = file.tell()
        if self._added_since_trim is None or self._added_since_trim + size > self._limit // 16:
            self._trim()
            self._added_since_trim = 0
        else:
            self._added_since_trim += size

    def _trim(self) -> None:
        files = []
        for item in os.scandir(self._folder):
            with contextlib.suppress(FileNotFoundError):
                status = item.stat()
                files.append((status.st_mtime, max(status.st_size, 4096), item.path))
        excess = sum(size for _, size, _ in files) - self._limit
        for used, size, path in sorted(files):
            if excess <= 0:
                break
            if abs(time.time() - used) < _IN_USE_SECONDS:
                continue
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)
            excess -= size


def _version(status: os.stat_result) -> tuple[int, int]:
    return status.st_ino, status.st_ctime_ns
