"""Call an execution function on minions."""

from __future__ import annotations

from typing import Any

from natron.builtin.orchestration.jobs import job_options, listed, run_step
from natron.data.arguments import split_keywords
from natron.sdk import Action, ArgumentError, Context, Names, Plan, ReadContext, Report, state
from natron.wire.fleet import Return


@state("salt.function", manages=[])
def function(
    ctx: ReadContext,
    name: str,
    tgt: Any,
    ssh: bool = False,
    tgt_type: str = "glob",
    ret: Any = "",
    ret_config: str | None = None,
    ret_kwargs: Any = None,
    expect_minions: bool = False,
    fail_minions: Names | None = None,
    fail_function: str | None = None,
    arg: Any = None,
    kwarg: Any = None,
    timeout: float | None = None,
    batch: str | None = None,
    subset: int | None = None,
    failhard: bool | None = None,
    batch_wait: float | None = None,
    expr_form: str | None = None,
) -> Plan:
    """Call the function `name` on the minions that `tgt` matches, with the list `arg` and the mapping `kwarg`.

    A minion fails with a non-zero exit status, with a return of False, or when `fail_function`, called on the master
    with its return, gives False. `fail_minions` may fail. One that does not return fails only with `expect_minions`.
    """
    if not isinstance(kwarg or {}, dict):
        raise ArgumentError("'kwarg' must be a mapping")
    args, kwargs = split_keywords(arg.split() if isinstance(arg, str) else arg if isinstance(arg, list) else [])
    if not isinstance(arg, str | list | None):
        raise ArgumentError("'arg' must be a list")
    options = job_options(
        *(ssh, ret, ret_config, ret_kwargs),
        tgt_type=expr_form or tgt_type,
        timeout=timeout,
        batch=batch,
        batch_wait=batch_wait,
        subset=subset,
        failhard=ctx.opts.failhard if failhard is None else failhard,
    )

    def has_failed(ctx: Context, returned: Return) -> bool:
        if returned.summary.outcome == "failed" or returned.value is False:
            return True
        return fail_function is not None and not ctx.call(fail_function, returned.value)

    def call(ctx: Context) -> Report:
        if fail_function:
            ctx.catalog.get("modules", fail_function)
        step = run_step(ctx, tgt, name, args, kwargs | (kwarg or {}), options, expect_minions)
        if not step.returns:
            return Report("No minions responded", result=False, extra=step.extra())
        failed = {minion for minion, each in step.returns.items() if has_failed(ctx, each)} - {*(fail_minions or ())}
        verdict = (
            f"Running function {name} failed on minions: {listed(failed)}" if failed else "Function ran successfully."
        )
        changes = {"ret": {minion: each.value for minion, each in step.returns.items()}}
        return Report(f"{verdict} Function {name} ran on {listed(step.returns)}.", changes, not failed, step.extra())

    return Plan(Action(call, would=Report(f"Function {name} would be executed on target {tgt}")))
