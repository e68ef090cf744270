"""What one environment holds, as it travels to minions and rests in their caches, and how they ask for files."""

from __future__ import annotations

import json
import zlib
from typing import NamedTuple

from natron.errors import LimitError, LinkError
from natron.ports import FileEntry, Operation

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


class ListEnvs(Operation[list[str]], op="files.envs"): ...


class GetManifest(Operation[bytes | None], op="files.manifest"):
    """The packed manifest as of now, or None if `etag` is its SHA-256."""

    saltenv: str
    etag: str = ""
    prefix: str = ""
    """Only the paths that begin so. A Salt minion asks for one folder at a time."""


class DescribeFile(Operation[tuple[str, int, int] | None], op="files.entry"):
    """The fields of a `FileEntry`."""

    saltenv: str
    path: str


class ReadFiles(Operation[list[bytes | None]], op="files.read"):
    """The contents of as many leading `paths` as fit one answer. None stands for one to ask about by name."""

    saltenv: str
    paths: list[str]


class ReadRange(Operation[bytes], op="files.range"):
    """One chunk of a file; empty at its end."""

    saltenv: str
    path: str
    offset: int


class PushFile(Operation[None], op="files.push"):
    path: str
    offset: int
    data: bytes
    size: int
    sha256: str | None = ""
    """That of the whole file, with its last piece. None from a Salt minion, which gives none."""
