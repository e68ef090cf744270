"""Events and scheduled runners' returns that have not reached this master's returners yet."""

from __future__ import annotations

from typing import Any

from natron.builtin.returners.functions import delete_parcels, describe, requeue
from natron.sdk import Context, runner
from natron.wire.control import GetReturnerFaults, RetryReturners


@runner("returner.backlog")
def backlog(ctx: Context) -> dict[str, dict[str, Any]]:
    """How many parcels of events wait for each returner and why, and how many it has rejected."""
    return describe(ctx.opts.paths, ctx.fleet.ask(GetReturnerFaults()))


@runner("returner.retry")
def retry(ctx: Context, name: str | None = None) -> int:
    """Try a returner, or all, again now, with the parcels that it rejected too. Gives the number of those."""
    moved = requeue(ctx.opts.paths, name)
    ctx.fleet.ask(RetryReturners())
    return moved


@runner("returner.discard")
def discard(ctx: Context, name: str, rejected_only: bool = False) -> int:
    """Delete the parcels that are kept for a returner, and give their number."""
    return delete_parcels(ctx.opts.paths, name, rejected_only)
