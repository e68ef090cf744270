"""The trees at a revision, opened for the one job that plans on them and served only to its targets."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Container
from typing import Any, NamedTuple

from natron.config import Config
from natron.fileserver.service import FileService

_TREE_SETTINGS = ("file_roots", "pillar_roots", "ext_pillar", "gitfs_remotes")


class OpenRevision(NamedTuple):
    files: FileService
    settings: dict[str, Any]
    """Those that differ from the master's own."""
    cleanup: contextlib.ExitStack


class Revisions:
    def __init__(self, opts: Config) -> None:
        self._opts = opts
        self._by_job: dict[str, asyncio.Future[OpenRevision]] = {}

    async def of_job(self, jid: str, ref: str) -> OpenRevision:
        """All of a job's targets on this master get the same commit, even if the branch moves meanwhile."""
        if jid not in self._by_job:
            self._by_job[jid] = asyncio.ensure_future(asyncio.to_thread(self._open, ref))
        return await asyncio.shield(self._by_job[jid])

    def _open(self, ref: str) -> OpenRevision:
        from natron.fileserver.revisions import open_revisions

        with contextlib.ExitStack() as stack:
            [revision] = stack.enter_context(open_revisions(self._opts, [ref]))
            settings = {name: revision.opts[name] for name in _TREE_SETTINGS if name in revision.opts}
            return OpenRevision(FileService(revision.opts), settings, stack.pop_all())

    async def close_all_but(self, running: Container[str]) -> None:
        ended = [self._by_job.pop(jid) for jid in list(self._by_job) if jid not in running]
        for revision in await asyncio.gather(*ended, return_exceptions=True):
            if isinstance(revision, OpenRevision):
                await asyncio.to_thread(revision.cleanup.close)
