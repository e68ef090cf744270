"""Runs one step's job on its targets."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from natron.builtin.orchestration.trail import begin_step, trail
from natron.errors import ArgumentError
from natron.sdk import Context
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
