"""The earlier versions of files that `backup: minion` keeps."""

from __future__ import annotations

import json
import os
from typing import NamedTuple

from natron.config import Config
from natron.system.files import Access, Blob, Files, hash_content

_RECORD = ".json"


class Backup(NamedTuple):
    path: str
    location: str
    saved_ns: int
    access: Access


class Backups:
    """Each original has a private folder, where a copy is named for its time and has a record of its owner and mode."""

    def __init__(self, opts: Config) -> None:
        self._paths = opts.paths
        self._root = os.path.join(opts.paths.state, "file-backups-v1")

    def _folder(self, path: str) -> str:
        return os.path.join(self._root, hash_content(os.fsencode(os.path.realpath(path)))[:32])

    def save(self, files: Files, path: str) -> None:
        import time

        if (entry := files.inspect(path)) is None:
            return
        self._paths.ensure(self._root)
        location = os.path.join(self._paths.ensure(self._folder(path)), str(time.time_ns()))
        files.write_atomically(location, Blob.of(path), Access(mode=0o600))
        record = {"path": os.path.realpath(path), "access": [entry.uid, entry.gid, entry.mode]}
        files.write_atomically(location + _RECORD, json.dumps(record).encode(), Access(mode=0o600))

    def of(self, path: str) -> list[Backup]:
        """Newest first."""
        return self._read(self._folder(path))

    def in_folder(self, folder: str) -> list[Backup]:
        names = os.listdir(self._root) if os.path.isdir(self._root) else []
        backups = [backup for name in names for backup in self._read(os.path.join(self._root, name))]
        return [backup for backup in backups if os.path.dirname(backup.path) == os.path.realpath(folder)]

    def delete(self, backup: Backup) -> None:
        os.unlink(backup.location + _RECORD)
        os.unlink(backup.location)

    def _read(self, folder: str) -> list[Backup]:
        backups = []
        for name in os.listdir(folder) if os.path.isdir(folder) else ():
            if name.endswith(_RECORD):
                stamp = name.removesuffix(_RECORD)
                with open(os.path.join(folder, name), "rb") as file:
                    record = json.load(file)
                backups.append(
                    Backup(record["path"], os.path.join(folder, stamp), int(stamp), Access(*record["access"]))
                )
        return sorted(backups, key=lambda backup: -backup.saved_ns)
