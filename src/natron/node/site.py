"""Where a context gets its grains, files and users' plugins. Imports are local, so a job pays only for what it uses."""

from __future__ import annotations

import os
from collections.abc import MutableMapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from natron.config import Config
from natron.errors import RefusedError
from natron.ports import CompiledPillar, FileClient, Link
from natron.sdk.context import Context, Job, ProgressListener, Site

if TYPE_CHECKING:
    from natron.sdk.catalog import UserPlugins


class BaseSite(Site):
    """Makes contexts. Grains and pillar given here are a daemon's snapshot; without them each is worked out on use."""

    def __init__(
        self,
        opts: Config,
        *,
        master: Link | None = None,
        control: Link | None = None,
        fleet: Link | None = None,
        grains: MutableMapping[str, Any] | None = None,
        pillar: CompiledPillar | None = None,
        fileserver: FileClient | None = None,
        device: Any = None,
        environ: dict[str, str | None] | None = None,
    ) -> None:
        self.opts = opts
        self.environ = environ or {}
        self.master = master
        self.control = control
        self.fleet = fleet
        self.device = device
        self._grains = grains
        self._pillar = pillar
        self._fileserver = fileserver
        self._found_no_user_plugins = False

    def context(self, job: Job, on_progress: ProgressListener | None = None) -> Context:
        return Context(self, job, on_progress)

    def load_grains(self, ctx: Context, *, refresh: bool = False) -> MutableMapping[str, Any]:
        if self._grains is None or refresh:
            from natron.node.grains import load_grains

            self._grains = load_grains(ctx)
        return self._grains

    def open_fileserver(self, ctx: Context) -> FileClient:
        if self._fileserver:
            return self._fileserver
        if self.master and self.opts.file_client != "local":
            from natron.fileserver.remote import RemoteFiles

            return RemoteFiles(self.master, self.opts.paths.cache, spare_dir=os.path.dirname(self.opts.paths.socket))
        from natron.fileserver.backends import open_backends

        return open_backends(self.opts)

    def at_revision(self, ctx: Context, ref: str) -> AbstractContextManager[Context]:
        raise RefusedError("A revision can be planned only by a job")

    def salt_library(self, ctx: Context) -> AbstractContextManager[None]:
        from natron.compat.imports import salt_library

        return salt_library(ctx)

    def user_plugins(self, ctx: Context) -> UserPlugins | None:
        found_none, self._found_no_user_plugins = self._found_no_user_plugins, False
        if found_none or not _may_have_user_plugins(ctx.opts):
            return None
        from natron.compat.loader import UserModules

        return UserModules(ctx.opts)

    def look_for_user_plugins(self) -> None:
        """Spare the next job its first look at the disk, which is dear in one of a proxy's many threads."""
        self._found_no_user_plugins = not _may_have_user_plugins(self.opts)


def _may_have_user_plugins(opts: Config) -> bool:
    has_dirs = any(value for key, value in opts.items() if key.endswith("_dirs"))
    return has_dirs or bool(opts.inherit) or any(map(os.path.isdir, (opts.paths.extmods, opts.paths.extensions)))
