"""What one environment holds, in the form that travels to minions and rests in their caches."""

from __future__ import annotations

import json
import zlib
from typing import NamedTuple

from natron.errors import LimitError, LinkError
from natron.ports import FileEntry

VERSION = 1
CHUNK_SIZE = 4 << 20
"""The most content in one answer."""
SMALL_FILE = 1 << 20
"""Larger files are hashed only when a minion asks for them, and travel in ranges."""
_LARGEST_MANIFEST = 15 << 20


class Manifest(NamedTuple):
    """An entry with no hash is a large or unreadable file: ask for it by name."""

    files: dict[str, FileEntry]
    dirs: list[str]
    symlinks: dict[str, str]

    def pack(self) -> bytes:
        packed = zlib.compress(json.dumps([VERSION, *self], separators=(",", ":")).encode(), 1)
        if len(packed) > _LARGEST_MANIFEST:
            raise LimitError(
                f"An environment of {len(self.files)} files is too large to serve",
                hint="Hide what minions do not need with file_ignore_glob, or split the environment",
            )
        return packed

    @classmethod
    def unpack(cls, packed: bytes) -> Manifest:
        version, *fields = json.loads(zlib.decompress(packed))
        if version != VERSION:
            raise LinkError(f"The master lists its files in format {version}", hint="Upgrade this minion")
        files, dirs, symlinks = fields
        return cls({path: FileEntry(*entry) for path, entry in files.items()}, dirs, symlinks)
