"""Files that minions push to the master, and the `minionfs` backend that serves them."""

from __future__ import annotations

import contextlib
import hashlib
import os
from urllib.parse import quote, unquote

from natron.config import Config
from natron.errors import CommandError, LimitError, RefusedError
from natron.fileserver.digests import hash_file
from natron.fileserver.patterns import permitted
from natron.fileserver.roots import Mount
from natron.fileserver.urls import SCHEME, confined


def _minions_folder(opts: Config) -> str:
    return os.path.join(opts.paths.cache, "minions")


def _folder_name(minion_id: str) -> str:
    """An id is any text, so it is escaped into one harmless path component. Host names stay as they are."""
    name = quote(minion_id, safe="")
    return f"%2E{name[1:]}" if name.startswith(".") else name


class Uploads:
    """Receives a file chunk by chunk. It appears in `minions/ID/files` only when whole and verified."""

    def __init__(self, opts: Config) -> None:
        self._opts = opts

    def receive(self, minion_id: str, path: str, offset: int, data: bytes, size: int, sha256: str | None) -> None:
        if not self._opts.file_recv:
            raise RefusedError("The master does not accept files", hint="Set file_recv: True in its config")
        megabytes = self._opts.file_recv_max_size
        if max(size, offset + len(data)) > megabytes << 20:
            raise LimitError(f"{path} is larger than the master's file_recv_max_size of {megabytes} MiB")
        if not (relative := confined(path.lstrip("/"))):
            raise RefusedError("A pushed file needs a name")
        home = self._opts.paths.ensure(os.path.join(_minions_folder(self._opts), _folder_name(minion_id)))
        incoming = self._opts.paths.ensure(os.path.join(home, "incoming"))
        partial = os.path.join(incoming, hashlib.sha256(os.fsencode(relative)).hexdigest())
        if offset == 0:
            _drop_abandoned(incoming)
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | (0 if offset else os.O_TRUNC)
        with open(os.open(partial, flags, 0o600), "ab") as file:
            in_order = file.tell() == offset
            file.write(data)
        finished = offset + len(data) >= size
        if not in_order or (finished and not _is_whole(partial, size, sha256)):
            os.unlink(partial)
            raise CommandError(f"{path} did not arrive intact", hint="Push it again when nothing is writing to it")
        if finished:
            target = os.path.join(home, "files", relative)
            self._opts.paths.ensure(os.path.dirname(target))
            os.replace(partial, target)


def _is_whole(path: str, size: int, sha256: str | None) -> bool:
    return os.path.getsize(path) == size if sha256 is None else hash_file(path) == sha256


def _drop_abandoned(incoming: str, keep: int = 8) -> None:
    with contextlib.suppress(FileNotFoundError):
        for item in sorted(os.scandir(incoming), key=lambda item: item.stat().st_mtime)[:-keep]:
            os.unlink(item.path)


class UploadsBackend:
    """Serves each minion's pushed files as `salt://MOUNTPOINT/ID/path`."""

    def __init__(self, opts: Config) -> None:
        self._opts = opts

    def envs(self) -> list[str]:
        return [self._opts.minionfs_env or "base"]

    def mounts(self, saltenv: str) -> list[Mount]:
        folder = _minions_folder(self._opts)
        if saltenv not in self.envs() or not os.path.isdir(folder):
            return []
        at = confined(self._opts.minionfs_mountpoint.removeprefix(SCHEME).strip("/"))
        lists = self._opts.minionfs_whitelist, self._opts.minionfs_blacklist
        return [
            Mount(
                os.path.join(folder, name, "files"), os.path.join(at, name), fence=os.path.join(folder, name, "files")
            )
            for name in sorted(os.listdir(folder))
            if permitted(unquote(name), *lists)
        ]
