"""Planning a run, and applying that plan and no other."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from natron.engine.applying import Applier, Journal
from natron.engine.chunk import Chunk
from natron.engine.session import REVIEW, STATE_FAILED, Refusal
from natron.errors import ArgumentError, CommandError, NatronError
from natron.sdk import Context, Names, function

if TYPE_CHECKING:
    from natron.engine.unmanaged import Managed


@function("state.plan")
def plan(ctx: Context, mods: Names | None = None, save: bool = False, *, ref: str | None = None, **options: Any) -> Any:
    """List the states that `state.apply` would change or fail, and what it would no longer manage.

    With `save`, keep the plan for `state.apply_plan`. With `ref`, plan as if that git revision of the states and the
    pillar were `base`. Other options are those of `state.apply`. `natron plan` groups the plans of many minions.

    Example: natron call state.plan nginx save=True
    """
    from natron.engine.plans.managed import managed_before

    if given := sorted(options.keys() & {"test", "mock"}):
        raise ArgumentError(f"A plan is always a dry run, so it takes no '{given[0]}'")
    if ref is None:
        is_whole = not (mods or options.get("exclude") or options.get("whitelist"))
        return _plan(ctx, mods, save, options, lambda: managed_before(ctx) if is_whole else [])
    with ctx.at_revision(ref) as there:
        answer = _plan(there, mods, save, options, partial(_managed_today, ctx, mods, options), ref)
    ctx.retcode = there.retcode
    return answer


def _plan(
    ctx: Context,
    mods: Names | None,
    save: bool,
    options: dict[str, Any],
    before: Callable[[], list[Managed]],
    ref: str | None = None,
) -> Any:
    from natron.engine.plans.dry_run import DryRun
    from natron.engine.plans.managed import let_go, managed_now
    from natron.engine.plans.saved import SavedPlans

    made: list[tuple[DryRun, list[Managed]]] = []

    def rehearse(chunks: Sequence[Chunk]) -> Any:
        made.append((DryRun(ctx, chunks), managed_now(ctx, chunks)))
        return made[0][0].results

    outcome = _reviewed(ctx, rehearse, mods, options | {"test": True})
    if not made:
        return [result["comment"] for result in outcome.values()] if isinstance(outcome, dict) else outcome
    [(rehearsal, managed)] = made
    origin = {"ref": ref} if ref else {}
    if save:
        kept = {"mods": mods, "options": options, "states": rehearsal.fingerprints, "modules": rehearsal.modules}
        SavedPlans(ctx).save(ctx.job.jid, kept | origin | {"declarations": list(rehearsal.declarations.values())})
    if any(state["result"] is False for state in rehearsal.states):
        ctx.retcode = STATE_FAILED
    shown = {"total": len(outcome), "states": rehearsal.states, "warnings": rehearsal.warnings}
    try:
        shown["unmanaged"] = ctx.secrets.redact(let_go(before(), managed))
    except NatronError as error:
        rehearsal.warnings.append(f"What is no longer managed is not known. {error}")
    return {"plan": ctx.job.jid if save else None, **shown, **origin}


def _managed_today(ctx: Context, mods: Names | None, options: dict[str, Any]) -> list[Managed]:
    from natron.engine.plans.managed import managed_now

    found: list[list[Managed]] = []

    def look(chunks: Sequence[Chunk]) -> Any:
        found.append(managed_now(ctx, chunks))
        return {}

    outcome = _reviewed(ctx, look, mods, options | {"test": True})
    if isinstance(outcome, list):
        raise CommandError(f"The tree that is served now does not compile: {outcome[0]}")
    return found[0] if found else []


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
        if reasons and saved.get("ref"):
            reasons.append(f"The plan was made at {saved['ref']}, and applies once the same content is served")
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
