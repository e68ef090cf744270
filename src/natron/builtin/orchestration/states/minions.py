"""Apply states, or call an execution function, on minions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from natron.builtin.orchestration.trail import begin_step, trail
from natron.data.arguments import split_keywords
from natron.sdk import Action, ArgumentError, Change, Context, Names, Plan, ReadContext, Report, state
from natron.sdk.context import with_full_context
from natron.wire.fleet import Fleet, Return, Started


class Step(NamedTuple):
    jid: str
    returns: dict[str, Return]
    silent: list[str]
    """Targets that did not return, and were not expected to."""

    def extra(self) -> dict[str, Any]:
        warning = f"No return from {listed(self.silent)}. Set expect_minions: True to make that a failure."
        return {**({"__jid__": self.jid} if self.jid else {}), "warnings": [warning] if self.silent else []}


def listed(minions: Iterable[str]) -> str:
    return ", ".join(sorted(minions))


def job_options(ssh: bool, ret: Any, ret_config: Any, ret_kwargs: Any, **options: Any) -> dict[str, Any]:
    if ssh:
        raise ArgumentError("An orchestration step cannot use ssh", hint="Run natron ssh from a cmd.run state")
    options["returner"] = ",".join(map(str, ret)) if isinstance(ret, list) else ret
    options["metadata"] = {key: each for key, each in (("ret_config", ret_config), ("ret_kwargs", ret_kwargs)) if each}
    return {key: value for key, value in options.items() if value}


def run_step(
    ctx: Context, tgt: Any, fun: str, args: list[Any], kwargs: dict[str, Any], options: dict[str, Any], expect: bool
) -> Step:
    if ctx.opts.role != "master":
        return _run_here(ctx, fun, args, kwargs)
    begin_step(ctx)
    jid, returns = "", {}
    options = options | {"metadata": options.get("metadata", {}) | {"orchestration": ctx.job.jid}}
    for update in Fleet(ctx.fleet).run(tgt, fun, args, kwargs=kwargs, **options):
        if isinstance(update, Started):
            trail(ctx).jids.add(jid := update.jid)
        elif isinstance(update, Return):
            returns[update.minion] = update
    silent = [] if expect else [name for name, each in returns.items() if not each.answered or each.state == "crashed"]
    return Step(jid, {name: returns[name] for name in sorted(returns.keys() - set(silent))}, silent)


def _run_here(ctx: Context, fun: str, args: list[Any], kwargs: dict[str, Any]) -> Step:
    """As in Salt, a masterless minion is its own only target."""
    if ctx.master:
        raise ArgumentError("An orchestration step runs on the master", hint="Use natron run state.orchestrate")
    with ctx.keeping_retcode():
        ctx.retcode = 0
        value, minion = ctx.call(fun, *args, **kwargs), ctx.opts.id
        returned = Return("", minion, "failed" if ctx.retcode else "done", ctx.retcode, None, value)
        return Step("", {minion: returned.summarised(fun, args, kwargs)}, [])


@state("salt.state", manages=[])
def apply_states(
    ctx: ReadContext,
    name: str,
    tgt: Any,
    ssh: bool = False,
    tgt_type: str = "glob",
    ret: Any = "",
    ret_config: str | None = None,
    ret_kwargs: Any = None,
    highstate: bool | None = None,
    sls: Names | None = None,
    top: str | None = None,
    saltenv: str | None = None,
    test: bool | None = None,
    pillar: Any = None,
    pillarenv: str | None = None,
    expect_minions: bool = True,
    exclude: Any = None,
    fail_minions: Names | None = None,
    allow_fail: int = 0,
    concurrent: bool = False,
    timeout: float | None = None,
    batch: str | None = None,
    queue: Any = False,
    subset: int | None = None,
    orchestration_jid: str | None = None,
    failhard: bool | None = None,
    batch_wait: float | None = None,
    expr_form: str | None = None,
) -> Plan:
    """Apply the `highstate`, another `top` file or some `sls` files on the minions that `tgt` matches.

    The step fails if more than `allow_fail` minions do, not counting `fail_minions`. With `batch` and `failhard`, no
    further batch starts after a failure. A dry run of the orchestration is a dry run on the minions.
    """
    if not (highstate or top or sls):
        raise ArgumentError("No highstate or sls specified, no execution made")
    fun, args = ("state.highstate", []) if highstate else ("state.top", [top]) if top else ("state.sls", [sls])
    given = {"saltenv": saltenv, "pillarenv": pillarenv, "pillar": pillar, "exclude": exclude, "test": test}
    given |= {"queue": queue or None, "concurrent": concurrent or None, "orchestration_jid": orchestration_jid}
    options = job_options(
        *(ssh, ret, ret_config, ret_kwargs),
        tgt_type=expr_form or tgt_type,
        timeout=timeout,
        batch=batch,
        batch_wait=batch_wait,
        subset=subset,
        failhard=ctx.opts.failhard if failhard is None else failhard,
    )
    kwargs = {key: value for key, value in given.items() if value is not None}
    change = _ApplyStates(tgt, fun, args, kwargs, options, expect_minions, fail_minions or [], allow_fail)
    return Plan(change)


@dataclass(frozen=True)
class _ApplyStates(Change):
    tgt: Any
    fun: str
    args: list[Any]
    kwargs: dict[str, Any]
    options: dict[str, Any]
    expect_minions: bool
    may_fail: list[str]
    allow_fail: int

    def preview(self, ctx: ReadContext) -> Report:
        return with_full_context(self._run)(ctx, self.kwargs | {"test": True})

    def apply(self, ctx: Context) -> Report:
        return self._run(ctx, self.kwargs)

    def _run(self, ctx: Context, kwargs: dict[str, Any]) -> Report:
        step = run_step(ctx, self.tgt, self.fun, self.args, kwargs, self.options, self.expect_minions)
        if not step.returns:
            return Report("No minions returned", result=False, extra=step.extra())
        failed = {minion for minion, each in step.returns.items() if _has_failed(each)}
        shown = {
            minion: each.value
            for minion, each in step.returns.items()
            if minion in failed or each.summary.outcome != "unchanged"
        }
        changes = {"out": "highstate", "ret": shown} if shown else {}
        if len(counted := failed.difference(self.may_fail)) > self.allow_fail:
            return Report(f"Run failed on minions: {listed(counted)}", changes, False, step.extra())
        comment = "States ran successfully."
        if unchanged := step.returns.keys() - shown.keys():
            comment += f" No changes made to {listed(unchanged)}."
        if shown:
            comment += f" Updating {listed(shown)}."
        # A step with its own `test` is pending even in a real run, where a report's None would count as success.
        pending = {"result": None} if shown and kwargs.get("test") else {}
        return Report(comment, changes, None if shown else True, {**step.extra(), **pending})


def _has_failed(returned: Return) -> bool:
    return returned.summary.outcome == "failed" or not isinstance(returned.value, dict)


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
