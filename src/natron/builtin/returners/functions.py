"""Returns that have not reached their returners yet."""

from __future__ import annotations

from typing import Any

from natron.builtin.returners import backlog as outbox
from natron.sdk import Context, function
from natron.wire.control import GetReturnerFaults, RetryReturners


@function("returner.backlog", read_only=True)
def backlog(ctx: Context) -> dict[str, dict[str, Any]]:
    """How many returns wait for each returner and why, and how many it has rejected.

    Example: natron exec '*' returner.backlog
    """
    return outbox.describe(ctx.opts.paths, ctx.control.ask(GetReturnerFaults()) if ctx.control else {})


@function("returner.retry")
def retry(ctx: Context, name: str | None = None) -> int:
    """Try a returner, or all, again now, with the returns that it rejected too. Gives the number of those."""
    moved = outbox.requeue(ctx.opts.paths, name)
    if ctx.control:
        ctx.control.ask(RetryReturners())
    return moved


@function("returner.discard")
def discard(ctx: Context, name: str, rejected_only: bool = False) -> int:
    """Delete the returns that are kept for a returner, and give their number."""
    return outbox.discard(ctx.opts.paths, name, rejected_only)
