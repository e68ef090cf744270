"""Show what a state run would change, grouped by identical change; save it and apply it later."""

from __future__ import annotations

import os

from natron.changes.grouping import group_plans, plan_as_text
from natron.changes.reach import narrowed
from natron.changes.saved import SavedPlan, check_writable, load_plan, plan_call, save_plan
from natron.cli import flags, scope
from natron.cli.returns import no_minions
from natron.errors import UsageError
from natron.output import display
from natron.output.phrases import some_of
from natron.wire.summary import is_state_run

_ABOUT = """
    A dry run of the named SLS files, or of the highstate. Options are those of state.apply.
    A saved plan is applied once, and a minion whose plan has changed since refuses and says why.

    Examples:
      natron plan 'web*' nginx --save nginx.plan
      natron plan --apply nginx.plan
      natron plan '*' --ref new-nginx
      natron plan --local nginx pillar='{port: 8080}'
"""
_FLAGS = [
    flags.Flag("--ref", "ref", "str", "Plan as if this git revision of the states and the pillar were base"),
    flags.Flag("--save", "save", "str", "Save the plan to this file"),
    flags.Flag("--apply", "apply", "str", "Apply the plan in this file; natron rollout --plan does so in batches"),
    flags.Flag("--detailed-exitcode", "detailed", help="Exit with 2 if anything would change"),
]


def main(argv: list[str]) -> int:
    line = scope.parse("plan", argv, "TARGET [SLS...] [OPTION=VALUE...]", _ABOUT, _FLAGS)
    if line["apply"]:
        if line.words or line["save"] or line["ref"]:
            raise line.misuse("--apply takes only the file: the plan names its own minions and states")
        return _apply(load_plan(line["apply"]), scope.Scope.open(line))
    if line["save"]:
        check_writable(line["save"])
    return _plan(scope.Scope.open(line))


def _plan(where: scope.Scope) -> int:
    line = where.line
    target, words = where.split_target(line.words)
    call = plan_call(words, save=bool(line["save"]), ref=_revision(line["ref"]))
    if not (returns := where.run(target, call)):
        status = no_minions()
        return 1 if line["detailed"] else status  # There, 2 would say that changes are due.
    plan = group_plans(returns, (call.kwargs or {}).get("ref"))
    planned = [*plan["changing"], *plan["failing"], *plan["unchanged"]]  # So that a canary has something to do.
    saved = SavedPlan(next(iter(returns.values())).jid, target, planned) if line["save"] and planned else None
    if saved:
        save_plan(line["save"], saved, {"sls": call.args[0] if call.args else []} | plan)
    where.show({"id": saved and saved.id} | plan, lambda style: plan_as_text(plan, style))
    if saved and not where.wants_data:
        when = f"Once {line['ref']} is merged, to apply it" if line["ref"] else "To apply it"
        where.say(lambda style: style.safe(f"{when}: natron plan --apply {line['save']}"))
    return 1 if plan["errors"] or plan["failing"] else 2 if line["detailed"] and plan["changing"] else 0


def _revision(name: str | None) -> str | None:
    """A folder may stand for one, and the master works from another folder than this command."""
    return os.path.abspath(name) if name and name.startswith(".") else name


def _apply(plan: SavedPlan, where: scope.Scope) -> int:
    returns = where.run(narrowed(where.reach, plan.target, plan.minions), plan.call)
    if not returns:
        raise UsageError("The master knows none of the plan's minions", hint="A plan made with --local needs it again")
    if lost := [minion for minion in plan.minions if where.fleet and minion not in returns]:
        where.say(lambda style: style.safe(f"Not applied, since the master no longer knows them: {some_of(lost)}"))
    failed = bool(lost) or any(each.summary.outcome == "failed" for each in returns.values())
    if where.opts.output:
        display({minion: each.value for minion, each in returns.items()}, where.opts, "highstate", retcode=failed)
        return int(failed)
    for minion, each in returns.items():
        if is_state_run(each.value):
            display({minion: each.value}, where.opts, "highstate", retcode=each.retcode)
        else:  # That outputter would call a refusal a failure to compile.
            text = "\n".join(map(str, each.value)) if isinstance(each.value, list) else each.value
            display({minion: text}, where.opts, retcode=each.retcode)
    return int(failed)
