"""The earlier versions of files that `backup: minion` keeps."""

from __future__ import annotations

import json
import os
from typing import NamedTuple

from natron.config import Config
from natron.errors import CommandError
from natron.host.files import Access, Blob, Files, hash_content

_RECORD = ".json"


class Backup(NamedTuple):
    path: str
    location: str
    saved_ns: int
    access: Access
    sha256: str | None = None

    def content(self) -> Blob:
        content = Blob.of(self.location)
        if self.sha256 and hash_content(content) != self.sha256:
            raise CommandError(f"The backup {self.location} is damaged, so it was not restored")
        return content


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
        folder = self._paths.ensure(self._folder(path))
        # A clock that was set back must not make this one look older than the others.
        stamps = [int(name) + 1 for name in os.listdir(folder) if name.isdecimal()]
        location = os.path.join(folder, str(max([time.time_ns(), *stamps])))
        files.write_atomically(location, Blob.of(path), Access(mode=0o600))
        record = {"path": os.path.realpath(path), "access": [entry.uid, entry.gid, entry.mode]}
        record["sha256"] = hash_content(Blob.of(location))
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
                location = os.path.join(folder, stamp := name.removesuffix(_RECORD))
                try:
                    with open(location + _RECORD, "rb") as file:
                        record = json.load(file)
                    access = Access(*record["access"])
                    backups.append(Backup(record["path"], location, int(stamp), access, record.get("sha256")))
                except (ValueError, KeyError, TypeError):
                    hint = f"Delete it. The backup's content is in {location}"
                    raise CommandError(f"{location}{_RECORD} is damaged", hint=hint) from None
        return sorted(backups, key=lambda backup: -backup.saved_ns)
