"""The other states of a run that edit the same thing, which must not undo one another."""

from __future__ import annotations

from typing import Any

from natron.sdk import ReadContext


def siblings(ctx: ReadContext, function: str) -> list[dict[str, Any]]:
    """The run's other states that give this function the current state's name."""
    if ctx.state is None:
        return []
    chunks, index = ctx.memo.get("states by name", (None, {}))
    if chunks is not ctx.state.chunks:
        index = {}
        for low in ctx.state.chunks:
            index.setdefault((f"{low.get('state')}.{low.get('fun')}", str(low.get("name"))), []).append(low)
        ctx.memo["states by name"] = ctx.state.chunks, index
    own = ctx.state.low
    return [low for low in index.get((function, str(own.get("name"))), ()) if low.get("__id__") != own.get("__id__")]
