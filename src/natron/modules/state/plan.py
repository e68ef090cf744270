"""Planning a run, and applying that plan and no other."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from natron.engine.chunk import Chunk
from natron.engine.session import REVIEW, STATE_FAILED, Refusal
from natron.errors import ArgumentError
from natron.sdk import Context, Names, function


@function("state.plan")
def plan(ctx: Context, mods: Names | None = None, save: bool = False, **options: Any) -> Any:
    """List the states that `state.apply` would change or fail. With `save`, keep the plan for `state.apply_plan`.

    Options are those of `state.apply`. `natron plan` groups the plans of many minions.

    Example: natron call state.plan nginx save=True
    """
    from natron.engine.planning import KeptPlans, Rehearsal

    if given := sorted(options.keys() & {"test", "mock"}):
        raise ArgumentError(f"A plan is always a dry run, so it takes no '{given[0]}'")
    made: list[Rehearsal] = []

    def rehearse(chunks: Sequence[Chunk]) -> Any:
        made.append(Rehearsal(ctx, chunks))
        return made[0].results

    outcome = _reviewed(ctx, rehearse, mods, options | {"test": True})
    if not made:
        return [result["comment"] for result in outcome.values()] if isinstance(outcome, dict) else outcome
    [rehearsal] = made
    if save:
        KeptPlans(ctx).save(ctx.job.jid, {"mods": mods, "options": options, "states": rehearsal.fingerprints})
    if any(state["result"] is False for state in rehearsal.states):
        ctx.retcode = STATE_FAILED
    return {"plan": ctx.job.jid if save else None, "total": len(outcome), "states": rehearsal.states}


@function("state.apply_plan", out="highstate")
def apply_plan(ctx: Context, plan: str, queue: Any = None) -> Any:
    """Apply a saved plan, once. If a dry run now differs from it, change nothing and say how.

    Example: natron exec 'web*' state.apply_plan 20260102030405060708
    """
    from natron.engine.planning import KeptPlans, Rehearsal, differences

    plans = KeptPlans(ctx)
    saved = plans.load(plan)

    def compare(chunks: Sequence[Chunk]) -> None:
        plans.load(plan)  # Another job may have applied it while this one was queued.
        if reasons := list(differences(saved["states"], Rehearsal(ctx, chunks).fingerprints)):
            raise Refusal([f"Nothing was applied, because plan {plan} no longer holds on this minion:", *reasons])
        if not ctx.test:
            plans.save(plan, {"applied": ctx.job.jid})

    return _reviewed(ctx, compare, saved["mods"], saved["options"] | ({} if queue is None else {"queue": queue}))


def _reviewed(ctx: Context, review: Callable[[Sequence[Chunk]], Any], mods: Any, options: dict[str, Any]) -> Any:
    ctx.memo[REVIEW] = review
    try:
        return ctx.call("state.apply", mods, **options)
    finally:
        ctx.memo.pop(REVIEW, None)
