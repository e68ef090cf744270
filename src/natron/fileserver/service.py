"""The master's side of the `files.*` operations. Methods block, and may be called from several threads at once."""

from __future__ import annotations

import hashlib
import stat
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from natron.config import Config
from natron.errors import ArgumentError, CommandError, Missing
from natron.fileserver.backends import backend_names, open_backends
from natron.fileserver.digests import Digests
from natron.fileserver.manifest import CHUNK_SIZE, SMALL_FILE, Manifest
from natron.fileserver.roots import Found, Tree
from natron.fileserver.uploads import Uploads
from natron.ports import FileEntry

if TYPE_CHECKING:
    from natron.fileserver.remotes import Remote

_REMEMBERED_ENVS = 32


class _Scan(NamedTuple):
    started: float
    manifest: Manifest
    packed: bytes
    etag: str


class FileService:
    """Serves the configured backends to minions, and receives what they push."""

    OPERATIONS = ("files.envs", "files.manifest", "files.entry", "files.read", "files.range", "files.push")

    def __init__(self, opts: Config) -> None:
        self._opts = opts
        self._digests = Digests()
        self._uploads = Uploads(opts)
        self._scans: dict[str, _Scan] = {}
        self._scanning = [threading.Lock() for _ in range(_REMEMBERED_ENVS)]
        self._fetched: dict[str, float] = {}
        # Refuse bad settings at start-up.
        self._tree()
        self._remotes()

    def handle(self, op: str, minion_id: str, params: dict[str, Any]) -> Any:
        """Answer one of `OPERATIONS` for an authenticated minion."""
        if op not in self.OPERATIONS:
            raise ArgumentError(f"There is no operation {op}")
        method: Callable[..., Any] = getattr(self, op.removeprefix("files."))
        try:
            if op == "files.push":
                return method(minion_id, **params)
            return method(**params)
        except (TypeError, AttributeError) as error:
            raise ArgumentError(f"Malformed {op} request: {error}") from None
        except OSError as error:
            raise CommandError(f"The master's file server failed: {error}") from None

    def envs(self) -> list[str]:
        return self._tree().envs()

    def manifest(self, saltenv: str, etag: str = "") -> bytes | None:
        """The packed manifest as of now, or None if `etag` is its SHA-256."""
        asked = time.monotonic()
        with self._scanning[hash(saltenv) % len(self._scanning)]:
            scan = self._scans.get(saltenv)
            # Minions that ask together share a scan, provided that it began after they asked.
            if scan is None or scan.started <= asked:
                scan = self._scan(saltenv, scan)
                if len(self._scans) >= _REMEMBERED_ENVS and saltenv not in self._scans:
                    self._scans.clear()
                self._scans[saltenv] = scan
        return None if scan.etag == etag else scan.packed

    def entry(self, saltenv: str, path: str) -> list[Any] | None:
        entry = self._tree().entry(path, saltenv)
        return list(entry) if entry else None

    def read(self, saltenv: str, paths: list[str]) -> list[bytes | None]:
        """The contents of as many leading `paths` as fit one answer. None stands for one to ask about by name."""
        tree, room = self._tree(), CHUNK_SIZE
        contents: list[bytes | None] = []
        for path in paths:
            found = tree.find(path, saltenv)
            content = _small_content(found) if found else None
            contents.append(content)
            room -= len(content or b"") + 256
            if room <= 0:
                break
        return contents

    def range(self, saltenv: str, path: str, offset: int) -> bytes:
        """One chunk of a file; empty at its end."""
        found = self._tree().find(path, saltenv)
        if found is None:
            raise Missing(f"salt://{path} is no longer in the environment '{saltenv}'")
        with open(found.path, "rb") as file:
            file.seek(min(max(offset, 0), found.status.st_size))
            return file.read(CHUNK_SIZE)

    def push(self, minion_id: str, path: str, offset: int, data: bytes, size: int, sha256: str = "") -> None:
        self._uploads.receive(minion_id, path, offset, data, size, sha256)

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
        if "gitfs" not in backend_names(self._opts) and not self._opts.get("ext_pillar"):
            return []
        from natron.fileserver.remotes import gitfs_remotes, pillar_remotes

        served = gitfs_remotes(self._opts) if "gitfs" in backend_names(self._opts) else []
        return [*served, *pillar_remotes(self._opts)]

    def _tree(self) -> Tree:
        return open_backends(self._opts, digests=self._digests, fetch=False)

    def _scan(self, saltenv: str, last: _Scan | None) -> _Scan:
        started, tree = time.monotonic(), self._tree()
        files, dirs, symlinks = tree.listing(saltenv)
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
