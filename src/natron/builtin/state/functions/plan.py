"""Planning a run, and applying that plan and no other."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from natron.engine.applying import Applier, Journal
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
    from natron.engine.plans.dry_run import DryRun
    from natron.engine.plans.saved import SavedPlans

    if given := sorted(options.keys() & {"test", "mock"}):
        raise ArgumentError(f"A plan is always a dry run, so it takes no '{given[0]}'")
    made: list[DryRun] = []

    def rehearse(chunks: Sequence[Chunk]) -> Any:
        made.append(DryRun(ctx, chunks))
        return made[0].results

    outcome = _reviewed(ctx, rehearse, mods, options | {"test": True})
    if not made:
        return [result["comment"] for result in outcome.values()] if isinstance(outcome, dict) else outcome
    [rehearsal] = made
    if save:
        kept = {"mods": mods, "options": options, "states": rehearsal.fingerprints, "modules": rehearsal.modules}
        SavedPlans(ctx).save(ctx.job.jid, kept | {"declarations": list(rehearsal.declarations.values())})
    if any(state["result"] is False for state in rehearsal.states):
        ctx.retcode = STATE_FAILED
    shown = {"total": len(outcome), "states": rehearsal.states, "warnings": rehearsal.warnings}
    return {"plan": ctx.job.jid if save else None, **shown}


@function("state.apply_plan", out="highstate")
def apply_plan(ctx: Context, plan: str, queue: Any = None) -> Any:
    """Apply a saved plan, once. If a dry run now differs from it, change nothing and say how.

    A state whose change comes to differ while the plan is applied fails at its turn.

    Example: natron exec 'web*' state.apply_plan 20260102030405060708
    """
    from natron.engine.plans.dry_run import DryRun, differences
    from natron.engine.plans.gate import Gate
    from natron.engine.plans.saved import SavedPlans

    plans = SavedPlans(ctx)
    saved = plans.load(plan)
    ctx.secrets.learn_call("state.apply", [saved["mods"]], saved["options"])

    def compare(chunks: Sequence[Chunk]) -> Callable[[Journal | None], Applier]:
        plans.load(plan)  # Another job may have applied it while this one was queued.
        rehearsal = DryRun(ctx, chunks, version=saved["version"])
        reasons = list(differences(saved["states"], rehearsal.fingerprints))
        if saved.get("modules", rehearsal.modules) != rehearsal.modules:
            reasons.append("The site's own modules have changed")
        if reasons:
            raise Refusal([f"Nothing was applied, because plan {plan} no longer holds on this minion:", *reasons])
        if not ctx.test:
            plans.mark_applied(plan)
        return partial(Gate, rehearsal, set(saved.get("declarations", ())))

    return _reviewed(ctx, compare, saved["mods"], saved["options"] | ({} if queue is None else {"queue": queue}))


def _reviewed(ctx: Context, review: Callable[[Sequence[Chunk]], Any], mods: Any, options: dict[str, Any]) -> Any:
    ctx.memo[REVIEW] = review
    try:
        return ctx.call("state.apply", mods, **options)
    finally:
        ctx.memo.pop(REVIEW, None)
