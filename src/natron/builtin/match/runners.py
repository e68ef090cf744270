"""Targets, as the master sees them."""

from __future__ import annotations

from natron.sdk import Context, runner
from natron.wire.fleet import Fleet


@runner("match.compound_matches")
def compound_matches(ctx: Context, expr: str, minion_id: str) -> str | bool:
    """Give a minion's id if a compound target names it, and otherwise False.

    Pillar values only match exactly, so that a minion allowed to ask cannot search another's pillar with patterns.
    """
    return minion_id in Fleet(ctx.fleet).targets(expr, "compound_pillar_exact") and minion_id
