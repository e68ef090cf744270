"""What the last highstate managed, so that a plan can say what a later tree has let go of."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypedDict

from natron.data.masks import MASK
from natron.data.replacing import replacing
from natron.data.stored import StoredJson
from natron.engine.chunk import Chunk
from natron.engine.unmanaged import OWNING, Managed, managed_by, no_longer_managed
from natron.errors import CommandError
from natron.sdk.plan import Resource

if TYPE_CHECKING:
    from natron.sdk.context import Context

_FORMAT, _FILE = StoredJson("managed", 1, "The next highstate writes it again"), "managed.json"
_LOW = ("state", "fun", "__id__", "__sls__")


class Unmanaged(TypedDict):
    kind: str
    name: str
    id: str
    function: str
    sls: str


def managed_now(ctx: Context, chunks: Sequence[Chunk]) -> list[Managed]:
    return managed_by(ctx, (chunk.low for chunk in chunks))


def remember(ctx: Context, chunks: Sequence[Chunk]) -> None:
    """A full disk must not fail a run that has ended."""
    owned = (each for each in managed_now(ctx, chunks) if each.resource.role in OWNING)
    rows = [[resource.kind, resource.name, *(str(low.get(key)) for key in _LOW)] for resource, low in owned]
    content = _FORMAT.encode(ctx.secrets.redact(rows) if ctx.secrets else rows)
    with contextlib.suppress(OSError), open(os.path.join(ctx.opts.paths.state, _FILE), "rb") as file:
        if file.read() == content:
            return
    with contextlib.suppress(OSError), replacing(ctx.state_path(_FILE)) as file:
        file.write(content)


def managed_before(ctx: Context) -> list[Managed]:
    """A name that held a secret was kept masked, and so cannot be compared."""
    path = os.path.join(ctx.opts.paths.state, _FILE)
    try:
        rows = [(kind, name, dict(zip(_LOW, low, strict=True))) for kind, name, *low in _FORMAT.read(path) or ()]
        return [Managed(Resource(kind, name), low) for kind, name, low in rows if MASK not in name]
    except (TypeError, ValueError):
        raise CommandError(f"{path} is damaged", hint=_FORMAT.repair) from None


def let_go(before: Iterable[Managed], after: Iterable[Managed]) -> list[Unmanaged]:
    """A path that is no longer there is not left behind."""
    return [
        Unmanaged(
            kind=resource.kind,
            name=resource.name,
            id=str(low["__id__"]),
            function=f"{low['state']}.{low['fun']}",
            sls=str(low.get("__sls__")),
        )
        for resource, low in no_longer_managed(before, after)
        if not resource.is_path or os.path.lexists(resource.name)
    ]
