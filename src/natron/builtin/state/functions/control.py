"""The functions that hold state runs back."""

from __future__ import annotations

import os
from typing import Any

from natron.engine import controls
from natron.engine.lock import running_states
from natron.sdk import Context, Names, function


@function("state.running", read_only=True)
def running(ctx: Context, concurrent: bool = False) -> list[str]:
    """Describe the state runs that are under way or queued."""
    return [] if concurrent else running_states(ctx)


@function("state.list_disabled", read_only=True)
def list_disabled(ctx: Context) -> list[str]:
    """List what `state.disable` has switched off."""
    return controls.disabled_names(ctx)


@function("state.disable")
def disable(ctx: Context, states: Names) -> dict[str, Any]:
    """Switch off `highstate`, SLS files or state functions (globs allowed) until `state.enable`.

    Example: natron exec db1 state.disable highstate,postgres.restart
    """
    before = controls.disabled_names(ctx)
    ctx.call("grains.setval", controls.DISABLED_GRAIN, list(dict.fromkeys([*before, *states])))
    notes = (f"Info: {name} state {'already ' if name in before else ''}disabled." for name in states)
    return {"res": True, "msg": "\n".join(notes)}


@function("state.enable")
def enable(ctx: Context, states: Names) -> dict[str, Any]:
    """Undo `state.disable`."""
    before = controls.disabled_names(ctx)
    ctx.call("grains.setval", controls.DISABLED_GRAIN, [name for name in before if name not in states])
    notes = (f"Info: {name} state {'' if name in before else 'already '}enabled." for name in states)
    return {"res": True, "msg": "\n".join(notes)}


@function("state.pause")
def pause(ctx: Context, jid: str, state_id: str | None = None, duration: float | None = None) -> None:
    """Make a run wait before one ID, or before its next state, until `state.resume` or for `duration` seconds."""
    with controls.editing_orders(ctx, jid) as orders:
        orders[state_id or controls.ANY_STATE] = {"duration": duration} if duration else {}


@function("state.resume")
def resume(ctx: Context, jid: str, state_id: str | None = None) -> None:
    """Lift a run's pause at one ID, or all of its pauses."""
    with controls.editing_orders(ctx, jid) as orders:
        for key in [state_id] if state_id else list(orders):
            orders.pop(key, None)


@function("state.soft_kill")
def soft_kill(ctx: Context, jid: str, state_id: str | None = None) -> None:
    """End a run before one ID, or before its next state. It returns the results so far."""
    with controls.editing_orders(ctx, jid) as orders:
        orders[state_id or controls.ANY_STATE] = {"kill": True}


@function("state.get_pauses", read_only=True)
def get_pauses(ctx: Context, jid: str | None = None) -> dict[str, controls.Orders]:
    """Show the pauses and soft kills that are set, by job."""
    folder = controls.orders_folder(ctx)
    jids = [jid] if jid else os.listdir(folder) if os.path.isdir(folder) else []
    return {each: orders for each in jids if each[0] != "." and (orders := controls.read_orders(ctx, each))}


@function("state.clear_cache")
def clear_cache(ctx: Context) -> list[str]:
    """List the cached highstates that were removed: always none, since every run compiles afresh."""
    return []
