"""The master's side of the `files.*` operations. Methods block, and may be called from several threads at once."""

from __future__ import annotations

import contextlib
import hashlib
import os
import stat
import sys
import threading
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from natron.config import Config
from natron.errors import CommandError, Missing
from natron.fileserver.backends import backend_names, open_backends
from natron.fileserver.digests import Digests
from natron.fileserver.manifest import (
    CHUNK_SIZE,
    SMALL_FILE,
    DescribeFile,
    GetManifest,
    ListEnvs,
    Manifest,
    PushFile,
    ReadFiles,
    ReadRange,
)
from natron.fileserver.roots import Folders, Found, Tree
from natron.fileserver.uploads import Uploads
from natron.ports import FileEntry, Message

if TYPE_CHECKING:
    from natron.fileserver.remotes import Remote

_REMEMBERED_ENVS = 32
_QUICKLY_HASHED = 64 << 10


class _Scan(NamedTuple):
    started: float
    manifest: Manifest
    packed: bytes
    etag: str


class FileService:
    """Serves the configured backends to minions, and receives what they push."""

    OPERATIONS: Mapping[str, type[Message]] = {
        kind.op: kind for kind in (ListEnvs, GetManifest, DescribeFile, ReadFiles, ReadRange, PushFile)
    }

    def __init__(self, opts: Config) -> None:
        self._opts = opts
        self._digests = Digests()
        self._uploads = Uploads(opts)
        self._scans: dict[str, _Scan] = {}
        self._scanning = [threading.Lock() for _ in range(_REMEMBERED_ENVS)]
        self._is_on_a_disk: dict[str, bool] = {}
        self._fetched: dict[str, float] = {}
        # Refuse bad settings at start-up.
        self._tree()
        self._remotes()

    def handle(self, request: Message, minion_id: str) -> Any:
        """Answer one of `OPERATIONS` for an authenticated minion."""
        routes = (
            ListEnvs.to(self.envs),
            GetManifest.to(self.manifest),
            DescribeFile.to(self.entry),
            ReadFiles.to(self.read),
            ReadRange.to(self.range),
            PushFile.to(lambda piece: self._uploads.receive(minion_id, **vars(piece))),
        )
        try:
            return dict(routes)[type(request)](request)
        except OSError as error:
            raise CommandError(f"The master's file server failed: {error}") from None

    def envs(self, request: ListEnvs) -> list[str]:
        return self._tree().envs()

    def manifest(self, request: GetManifest) -> bytes | None:
        saltenv, asked = request.saltenv, time.monotonic()
        if request.prefix:
            return self._scan(saltenv, None, request.prefix).packed
        with self._scanning[hash(saltenv) % len(self._scanning)]:
            scan = self._scans.get(saltenv)
            # Minions that ask together share a scan, provided that it began after they asked.
            if scan is None or scan.started <= asked:
                scan = self._scan(saltenv, scan)
                if len(self._scans) >= _REMEMBERED_ENVS and saltenv not in self._scans:
                    self._scans.clear()
                self._scans[saltenv] = scan
        return None if scan.etag == request.etag else scan.packed

    def entry(self, request: DescribeFile) -> FileEntry | None:
        if request.saltenv in self._opts.file_roots and request.saltenv not in self._is_on_a_disk:
            self._is_on_a_disk[request.saltenv] = self._lies_on_local_disks(request.saltenv)
        return self._tree().entry(request.path, request.saltenv)

    def quick_entry(self, request: DescribeFile) -> FileEntry | None:
        """As `entry`, but None unless that is sure to take less time than handing it to a thread would."""
        if self._is_on_a_disk.get(request.saltenv):
            with contextlib.suppress(OSError):
                found = (tree := self._tree()).find(request.path, request.saltenv)
                if found and found.status.st_size <= _QUICKLY_HASHED:
                    return tree.describe(found)
        return None

    def _lies_on_local_disks(self, saltenv: str) -> bool:
        """A network's file system may hang. Linux gives each of those the major device number 0."""
        if sys.platform != "linux" or backend_names(self._opts) != ["roots"]:
            return False
        folders = (mount.folder for mount in Folders(self._opts.file_roots).mounts(saltenv))
        return all(os.path.isdir(folder) and os.major(os.stat(folder).st_dev) for folder in folders)

    def read(self, request: ReadFiles) -> list[bytes | None]:
        tree, room = self._tree(), CHUNK_SIZE
        contents: list[bytes | None] = []
        for path in request.paths:
            found = tree.find(path, request.saltenv)
            content = _small_content(found) if found else None
            contents.append(content)
            room -= len(content or b"") + 256
            if room <= 0:
                break
        return contents

    def range(self, request: ReadRange) -> bytes:
        path, saltenv = request.path, request.saltenv
        found = self._tree().find(path, saltenv)
        if found is None:
            raise Missing(f"salt://{path} is no longer in the environment '{saltenv}'")
        with open(found.path, "rb") as file:
            file.seek(min(max(request.offset, 0), found.status.st_size))
            return file.read(CHUNK_SIZE)

    @property
    def update_interval(self) -> float | None:
        """Seconds between calls of `update`; None when there is nothing to fetch."""
        return min((remote.update_interval for remote in self._remotes()), default=None)

    def update(self) -> list[str]:
        """Fetch the gitfs and git_pillar remotes that are due. Each failure is logged and returned."""
        failures = []
        for remote in self._remotes():
            now, key = time.monotonic(), remote.repository.folder
            if now - self._fetched.get(key, float("-inf")) >= remote.update_interval * 0.9:
                self._fetched[key] = now
                if failure := remote.repository.refresh():
                    failures.append(failure)
        return failures

    def _remotes(self) -> list[Remote]:
        if "gitfs" not in backend_names(self._opts) and not self._opts.ext_pillar:
            return []
        from natron.fileserver.remotes import gitfs_remotes, pillar_remotes

        served = gitfs_remotes(self._opts) if "gitfs" in backend_names(self._opts) else []
        return [*served, *pillar_remotes(self._opts)]

    def _tree(self) -> Tree:
        return open_backends(self._opts, digests=self._digests, fetch=False)

    def _scan(self, saltenv: str, last: _Scan | None, prefix: str = "") -> _Scan:
        started, tree = time.monotonic(), self._tree()
        files, dirs, symlinks = tree.listing(saltenv, prefix)
        entries = {path: _listed_entry(tree, files[path]) for path in sorted(files)}
        manifest = Manifest(entries, sorted(dirs), dict(sorted(symlinks.items())))
        if last and last.manifest == manifest:
            return last._replace(started=started)
        packed = manifest.pack()
        return _Scan(started, manifest, packed, hashlib.sha256(packed).hexdigest())


def _listed_entry(tree: Tree, found: Found) -> FileEntry:
    if found.status.st_size <= SMALL_FILE:
        try:
            return tree.describe(found)
        except OSError:
            pass  # Only the minions that want this file are told why it cannot be read.
    return FileEntry("", found.status.st_size, stat.S_IMODE(found.status.st_mode))


def _small_content(found: Found) -> bytes | None:
    try:
        with open(found.path, "rb") as file:
            content = file.read(min(found.status.st_size, SMALL_FILE) + 1)
    except OSError:
        return None
    return content if len(content) == found.status.st_size <= SMALL_FILE else None
