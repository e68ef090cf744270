"""Keeps a state's arguments, so that it can be planned again with no state tree and no master."""

from __future__ import annotations

import base64
import hashlib
from typing import TYPE_CHECKING, NamedTuple

from natron.data.sealing import Sealer
from natron.engine.applying import Applier
from natron.engine.chunk import Chunk, Low
from natron.engine.execution import Execution, pretending
from natron.engine.journal.log import why_irreversible
from natron.engine.keywords import GUARDS, RELOADS, REQUISITES
from natron.engine.reporting import note_secrets
from natron.engine.requisites import IN_ORDER
from natron.engine.run import Run
from natron.engine.slots import has_slot
from natron.errors import CommandError
from natron.fileserver.urls import SCHEME
from natron.wire.frames import pack, unpack

if TYPE_CHECKING:
    from natron.sdk.context import Context
    from natron.sdk.plan import Change, Report

_OF_THE_RUN = REQUISITES | RELOADS | {"order", "retry", "parallel", "failhard", "fire_event", "__orchestration_jid__"}
_OUTSIDE_CONTENT = ("source", "sources", "requirements")


def state_key(chunk: Chunk) -> str:
    """Its tag may hold a secret."""
    return hashlib.sha256(chunk.tag.encode(errors="replace")).hexdigest()[:16]


def stands_alone(chunk: Chunk) -> bool:
    """Whether it should hold at all times, and planning it runs no command or function of the user's."""
    is_reaction = any(kind.startswith(("onchanges", "onfail")) or kind == "prereq" for kind in chunk.needs)
    return not is_reaction and GUARDS.isdisjoint(chunk.low) and not any(map(has_slot, chunk.low.values()))


def own_arguments(chunk: Chunk) -> Low:
    return {key: value for key, value in chunk.low.items() if key not in _OF_THE_RUN}


def reads_elsewhere(low: Low) -> bool:
    """Whether it takes content from the tree or the pillar, which may have changed since the run."""
    named = (key for key, value in low.items() if value and (key in _OUTSIDE_CONTENT or str(key).endswith("_pillar")))
    return any(named) or SCHEME in repr(low)


def seal(ctx: Context, low: Low) -> str:
    sealed = Sealer(ctx.opts.paths.pki).seal(pack([low, list(ctx.secrets.found_in(low))]))
    return base64.b64encode(sealed).decode()


def unseal(ctx: Context, sealed: str) -> Low:
    try:
        low, secrets = unpack(Sealer(ctx.opts.paths.pki).unseal(base64.b64decode(sealed)))
    except ValueError:
        raise CommandError("The arguments that were kept for it are damaged") from None
    ctx.secrets.add(*secrets)
    return low


class Pending(NamedTuple):
    """What a state would do now, and why that could not be taken back."""

    comment: str
    irreversible: str | None


class _Preview(Applier):
    irreversible: str | None = None

    def _preview(self, ctx: Context, change: Change) -> Report:
        self.irreversible = self.irreversible or why_irreversible(change.footprint(), change.reversal())
        return super()._preview(ctx, change)


def plan_again(ctx: Context, sealed: str) -> Pending | None:
    """A dry run of one kept state. None if it has nothing to do, and an error if it fails."""
    chunk = Chunk(unseal(ctx, sealed))
    run = Run(ctx, [chunk])
    run.applier = preview = _Preview(None)
    note_secrets(ctx, [chunk])
    with pretending(ctx):
        result = Execution(run, ctx, chunk, IN_ORDER).result()
    comment = "Hidden by no_log" if chunk.low.get("no_log") else ctx.secrets.redact(str(result["comment"]))
    if result["result"] is False:
        raise CommandError(comment)
    return Pending(comment, preview.irreversible) if result["result"] is None or result["changes"] else None
