"""Apply states on minions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from natron.builtin.orchestration.jobs import job_options, listed, run_step
from natron.sdk import ArgumentError, Change, Context, Names, Plan, ReadContext, Report, state
from natron.sdk.context import with_full_context
from natron.wire.fleet import Return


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
