"""File hashes, remembered for as long as a file's status proves it unchanged."""

from __future__ import annotations

import contextlib
import os
import sys
import time

_MOST_REMEMBERED = 400_000
_BLOCK = 1 << 16
_PLAIN_SHA256 = "_sha2" if sys.version_info >= (3, 12) else "_sha256"
_SETTLING_NS = 2_000_000_000
"""Timestamps are coarse, so a file changed this recently could change again and keep its status."""


def hash_bytes(data: bytes) -> str:
    """SHA-256. `hashlib` loads OpenSSL, which costs a short command more than its few small hashes do without it."""
    if "hashlib" not in sys.modules and len(data) <= _BLOCK:
        with contextlib.suppress(ImportError):
            return str(__import__(_PLAIN_SHA256).sha256(data).hexdigest())
    import hashlib

    return hashlib.sha256(data).hexdigest()


def hash_file(path: str, hash_type: str = "sha256") -> str:
    import hashlib

    with open(path, "rb", buffering=0) as file:
        digest = hashlib.new(hash_type)
        while block := file.read(_BLOCK):
            digest.update(block)
    return digest.hexdigest()


class Digests:
    """SHA-256 by local path."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[tuple[int, ...], str]] = {}

    def of(self, path: str, status: os.stat_result) -> str:
        version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        known = self._known.get(path)
        if known and known[0] == version:
            return known[1]
        settled = time.time_ns() - status.st_ctime_ns > _SETTLING_NS
        with open(path, "rb", buffering=0) as file:
            digest = hash_bytes(file.readall()) if status.st_size <= _BLOCK else hash_file(path)
        if settled:
            if len(self._known) >= _MOST_REMEMBERED:
                self._known.clear()
            self._known[path] = version, digest
        return digest
