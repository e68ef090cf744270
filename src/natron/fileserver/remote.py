"""A master's tree as a minion sees it: one manifest per run, and content fetched once into a cache."""

from __future__ import annotations

import bisect
import contextlib
import hashlib
import os
from collections.abc import Iterable

from natron.errors import CommandError
from natron.fileserver.cache import CACHE_LIMIT, Cache
from natron.fileserver.manifest import SMALL_FILE, DescribeFile, GetManifest, ListEnvs, Manifest, ReadFiles, ReadRange
from natron.fileserver.urls import confined
from natron.ports import FileEntry, Link

_PATHS_PER_REQUEST = 2000
_ATTEMPTS = 3
_SPARE_LIMIT = 16 << 20


class RemoteFiles:
    """A `FileClient` for one run: it sees each environment as it was when first used."""

    def __init__(self, link: Link, cache_dir: str, limit: int = CACHE_LIMIT, spare_dir: str | None = None) -> None:
        """Small files go to `spare_dir` when the cache cannot be written, so that a full disk can still be cleared."""
        self._link = link
        self._cache = Cache(os.path.join(cache_dir, "content-v1"), limit)
        self._caches = [
            self._cache,
            *([Cache(os.path.join(spare_dir, "content-v1"), _SPARE_LIMIT)] if spare_dir else []),
        ]
        self._manifests: dict[str, Manifest] = {}
        self._paths: dict[str, list[str]] = {}
        self._envs: list[str] | None = None

    def envs(self) -> list[str]:
        if self._envs is None:
            self._envs = self._link.ask(ListEnvs())
        return list(self._envs or ())

    def entry(self, path: str, saltenv: str) -> FileEntry | None:
        path = confined(path)
        manifest = self._manifest(saltenv)
        entry = manifest.files.get(path)
        # The master can say why it does not serve what lies behind a link.
        unsettled = not entry.sha256 if entry else _behind_link(path, manifest)
        return self._ask_about(path, saltenv) if unsettled else entry

    def local_path(self, path: str, saltenv: str) -> str | None:
        path = confined(path)
        entry = self.entry(path, saltenv)
        if entry is None:
            return None
        if local := self._verified_copy(path, entry):
            return local
        self.prefetch([path], saltenv)
        for _ in range(_ATTEMPTS):
            if (entry := self.entry(path, saltenv)) is None:
                return None
            if local := self._verified_copy(path, entry):
                return local
            if self._download(path, saltenv, entry):
                return self._cache.path(_name(path, entry))
            self._ask_about(path, saltenv)
        raise CommandError(f"salt://{path} kept changing on the master while it was being fetched")

    def prefetch(self, paths: Iterable[str], saltenv: str) -> None:
        files = self._manifest(saltenv).files
        missing = [
            path
            for path in dict.fromkeys(paths)
            if (entry := files.get(path)) and entry.size <= SMALL_FILE and not self._holds(path, entry)
        ]
        done = 0
        while done < len(missing):
            batch = missing[done : done + _PATHS_PER_REQUEST]
            contents = self._link.ask(ReadFiles(saltenv=str(saltenv), paths=batch))
            done += len(contents)
            for path, content in zip(batch, contents, strict=False):
                if content is None:
                    files[path] = files[path]._replace(sha256="")
                    continue
                files[path] = FileEntry(hashlib.sha256(content).hexdigest(), len(content), files[path].mode)
                self._keep(_name(path, files[path]), content)

    def list_files(self, saltenv: str, prefix: str = "") -> list[str]:
        self._manifest(saltenv)
        return _starting_with(prefix, self._paths[saltenv])

    def list_dirs(self, saltenv: str, prefix: str = "") -> list[str]:
        return _starting_with(prefix, self._manifest(saltenv).dirs)

    def list_symlinks(self, saltenv: str, prefix: str = "") -> dict[str, str]:
        return {path: target for path, target in self._manifest(saltenv).symlinks.items() if path.startswith(prefix)}

    def _manifest(self, saltenv: str) -> Manifest:
        if saltenv not in self._manifests:
            name = f"{hashlib.sha256(str(saltenv).encode()).hexdigest()}.manifest"
            packed = b""
            if self._cache.holds(name):
                with contextlib.suppress(OSError), open(self._cache.path(name), "rb") as saved:
                    packed = saved.read()
            etag = hashlib.sha256(packed).hexdigest()
            if newer := self._link.ask(GetManifest(saltenv=str(saltenv), etag=etag)):
                packed = newer
                with contextlib.suppress(OSError), self._cache.adding(name) as file:
                    file.write(packed)
            self._manifests[saltenv] = Manifest.unpack(packed)
            self._paths[saltenv] = list(self._manifests[saltenv].files)
        return self._manifests[saltenv]

    def _ask_about(self, path: str, saltenv: str) -> FileEntry | None:
        files = self._manifest(saltenv).files
        if answer := self._link.ask(DescribeFile(saltenv=str(saltenv), path=path)):
            files[path] = FileEntry(*answer)
        else:
            files.pop(path, None)
        return files.get(path)

    def _holds(self, path: str, entry: FileEntry) -> bool:
        return bool(entry.sha256) and any(cache.holds(_name(path, entry), entry.size) for cache in self._caches)

    def _verified_copy(self, path: str, entry: FileEntry) -> str | None:
        name = _name(path, entry)
        for cache in self._caches if entry.sha256 else ():
            if cache.holds(name, entry.size, entry.sha256):
                return cache.path(name)
        return None

    def _keep(self, name: str, content: bytes) -> None:
        for cache in self._caches:
            try:
                with cache.adding(name) as file:
                    file.write(content)
                cache.vouch_for(name)
                return
            except OSError as error:
                if cache is self._caches[-1]:
                    raise CommandError(f"Cannot write to the cache {self._cache.path('')}: {error.strerror}") from None

    def _download(self, path: str, saltenv: str, entry: FileEntry) -> bool:
        """Fetch a file range by range. False means that it changed on the way, and nothing is kept."""
        digest = hashlib.sha256()
        try:
            with self._cache.adding(_name(path, entry)) as file:
                while file.tell() < entry.size and (
                    chunk := self._link.ask(ReadRange(saltenv=str(saltenv), path=path, offset=file.tell()))
                ):
                    digest.update(chunk)
                    file.write(chunk)
                if digest.hexdigest() != entry.sha256:
                    raise _Changed
        except _Changed:
            return False
        self._cache.vouch_for(_name(path, entry))
        return True


class _Changed(Exception):
    pass


def _name(path: str, entry: FileEntry) -> str:
    """The hash, and the extension, which package managers and archivers go by."""
    extension = os.path.splitext(path)[1]
    return entry.sha256 + extension if len(extension) <= 16 else entry.sha256


def _behind_link(path: str, manifest: Manifest) -> bool:
    while path and path not in manifest.symlinks:
        path = path.rpartition("/")[0]
    return bool(path)


def _starting_with(prefix: str, ordered: list[str]) -> list[str]:
    return ordered[bisect.bisect_left(ordered, prefix) : bisect.bisect_left(ordered, f"{prefix}\U0010ffff")]
