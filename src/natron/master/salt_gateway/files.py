"""The file server, and the settings that go with it, as Salt minions ask for them."""

from __future__ import annotations

import asyncio
import gzip
import hashlib
import posixpath
import stat
from typing import Annotated, Any
from urllib.parse import parse_qs

import msgspec

from natron.config.shared import STATE_SETTINGS
from natron.errors import Missing, RefusedError
from natron.fileserver.manifest import DescribeFile, GetManifest, ListEnvs, Manifest, PushFile, ReadRange
from natron.master.core import Master
from natron.master.peers import Peer
from natron.master.salt_gateway import codec
from natron.master.salt_gateway.calls import ask
from natron.ports import FileEntry, GetStateSettings

_REMEMBERED_ENVS = 32


class Listing(msgspec.Struct):
    saltenv: str | int = "base"
    prefix: str = ""


class Wanted(msgspec.Struct):
    path: str
    saltenv: str | int = "base"
    loc: Annotated[int, msgspec.Meta(ge=0)] = 0
    gzip: Annotated[int, msgspec.Meta(ge=0, le=9)] | None = None

    def place(self) -> tuple[str, str]:
        """Its environment and path. A path that begins with `|` has no query."""
        if self.path.startswith("|"):
            return str(self.saltenv), self.path[1:]
        path, _, query = self.path.partition("?")
        return (named[0], path) if (named := parse_qs(query).get("saltenv")) else (str(self.saltenv), self.path)


class Pushed(msgspec.Struct):
    path: list[str]
    size: Annotated[int, msgspec.Meta(ge=0)]
    loc: Annotated[int, msgspec.Meta(ge=0)]
    data: Any


class Files:
    def __init__(self, master: Master) -> None:
        self._master = master
        self._manifests: dict[str, tuple[str, Manifest]] = {}

    async def settings(self, peer: Peer, asked: Listing) -> dict[str, Any]:
        """A minion takes only the names of the environments from `file_roots`."""
        opts, envs = self._master.opts, await self.envs(peer, asked)
        settings = {name: opts[name] for name in STATE_SETTINGS if opts.get(name) is not None}
        return settings | await ask(self._master, peer, GetStateSettings()) | {"file_roots": {env: [] for env in envs}}

    async def envs(self, peer: Peer, asked: Listing) -> list[str]:
        return await ask(self._master, peer, ListEnvs())

    async def files(self, peer: Peer, asked: Listing) -> list[str]:
        return _below(asked, (await self._manifest(peer, asked)).files)

    async def folders(self, peer: Peer, asked: Listing) -> list[str]:
        return _below(asked, (await self._manifest(peer, asked)).dirs)

    async def empty_folders(self, peer: Peer, asked: Listing) -> list[str]:
        manifest = await self._manifest(peer, asked)
        parents = {posixpath.dirname(path) for paths in manifest for path in paths}
        return [path for path in _below(asked, manifest.dirs) if path not in parents]

    async def symlinks(self, peer: Peer, asked: Listing) -> dict[str, str]:
        links = (await self._manifest(peer, asked)).symlinks
        return {path: links[path] for path in _below(asked, links)}

    async def hash(self, peer: Peer, wanted: Wanted) -> dict[str, str] | str:
        entry = await self._entry(peer, wanted)
        return {"hash_type": "sha256", "hsum": entry.sha256} if entry else ""

    async def find(self, peer: Peer, wanted: Wanted) -> dict[str, Any]:
        """A minion reads only the mode from this, so the file's real path and owner stay unsaid."""
        if not (entry := await self._entry(peer, wanted)):
            return {"path": "", "rel": ""}
        path, status = wanted.place()[1], [stat.S_IFREG | entry.mode, 0, 0, 1, 0, 0, entry.size, 0, 0, 0]
        return {"path": path, "rel": path, "back": "roots", "stat": status}

    async def read(self, peer: Peer, wanted: Wanted) -> dict[str, Any]:
        saltenv, path = wanted.place()
        try:
            data = await ask(self._master, peer, ReadRange(saltenv, path, wanted.loc))
        except (Missing, RefusedError):
            if wanted.loc:  # The minion would take an empty answer for the end of the file.
                raise
            return {"data": "", "dest": ""}
        if data and wanted.gzip:
            packed = await asyncio.to_thread(gzip.compress, data, wanted.gzip)
            return {"data": packed, "dest": path, "gzip": wanted.gzip}
        return {"data": data, "dest": path}

    async def receive(self, peer: Peer, pushed: Pushed) -> bool:
        if not isinstance(pushed.data, str | bytes) or any(part == ".." or "/" in part for part in pushed.path):
            return False
        piece = PushFile("/".join(pushed.path), pushed.loc, codec.binary(pushed.data), pushed.size, sha256=None)
        await ask(self._master, peer, piece)
        return True

    async def _entry(self, peer: Peer, wanted: Wanted) -> FileEntry | None:
        entry = await ask(self._master, peer, DescribeFile(*wanted.place()))
        return FileEntry(*entry) if entry else None

    async def _manifest(self, peer: Peer, asked: Listing) -> Manifest:
        saltenv, prefix = str(asked.saltenv), asked.prefix.strip("/")
        etag, manifest = (not prefix and self._manifests.get(saltenv)) or ("", Manifest({}, [], {}))
        try:
            packed = await ask(self._master, peer, GetManifest(saltenv, etag, prefix))
        except RefusedError:  # No environment can have that name.
            return manifest
        if packed and prefix:
            return Manifest.unpack(packed)
        if packed:
            if len(self._manifests) >= _REMEMBERED_ENVS:
                self._manifests.clear()
            manifest = Manifest.unpack(packed)
            self._manifests[saltenv] = hashlib.sha256(packed).hexdigest(), manifest
        return manifest


def _below(asked: Listing, paths: Any) -> list[str]:
    prefix = asked.prefix.strip("/")
    return [path for path in paths if path.startswith(prefix)]
