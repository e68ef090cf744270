"""A private, bounded folder of files that can be fetched again."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator
from typing import BinaryIO

from natron.config.settings import Paths
from natron.data.replacing import replacing

CACHE_LIMIT = 2 << 30
_IN_USE_SECONDS = 3600
"""A file used this recently may belong to a running job, so it is never evicted."""


class Cache:
    """Files by name. Past `limit` bytes, those unused for longest go first."""

    def __init__(self, folder: str, limit: int = CACHE_LIMIT) -> None:
        self._folder = folder
        self._limit = limit
        self._added_since_trim: int | None = None

    def path(self, name: str) -> str:
        return f"{self._folder}/{name}"

    def holds(self, name: str, size: int | None = None) -> bool:
        """Whether the file is there, which counts as a use. A wrong `size` gives away one that a crash cut short."""
        try:
            status = os.stat(self.path(name))
            if time.time() - status.st_mtime > _IN_USE_SECONDS / 10:
                os.utime(self.path(name))
        except FileNotFoundError:
            return False
        return size is None or status.st_size == size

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
            if excess <= 0 or time.time() - used < _IN_USE_SECONDS:
                break
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)
            excess -= size
