"""A node for which a revision of the states and the pillar is what `base` serves."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from natron.config import Config
from natron.ports import Link, RenderPillar
from natron.wire.from_minion import AtRevision


class _RevisionLink(Link):
    def __init__(self, master: Link, jid: str) -> None:
        self._master, self._jid = master, jid

    def request(self, op: str, /, **params: Any) -> Any:
        if op.startswith("files.") or op == RenderPillar.op:
            return self._master.ask(AtRevision(self._jid, op, params))
        return self._master.request(op, **params)

    def stream(self, op: str, /, **params: Any) -> Iterator[Any]:
        return self._master.stream(op, **params)


@contextlib.contextmanager
def trees_at(ref: str, opts: Config, master: Link | None, jid: str) -> Iterator[tuple[Config, Link | None]]:
    """The settings and the line to the master that give those trees. A master takes the revision from the job."""
    if master and opts.file_client != "local":
        yield opts, _RevisionLink(master, jid)
    else:
        from natron.fileserver.revisions import open_revisions

        with open_revisions(opts, [ref]) as [revision]:
            yield revision.opts, master
