"""Execution functions from a runner: on the master's own machine, or on minions."""

from __future__ import annotations

from typing import Any

from natron.data.arguments import split_keywords
from natron.sdk import Context, runner
from natron.wire.fleet import Fleet


@runner("salt.cmd")
def cmd(ctx: Context, fun: str, *args: Any, with_pillar: bool = False, **kwargs: Any) -> Any:
    """Call an execution function on the master's machine. Its pillar is empty without `with_pillar=True`.

    Example: natron run salt.cmd grains.get os
    """
    if not with_pillar:
        ctx.pillar = {}
    return ctx.call(fun, *args, **kwargs)


@runner("salt.execute")
def execute(
    ctx: Context,
    tgt: Any,
    fun: str,
    arg: Any = (),
    timeout: float | None = None,
    tgt_type: str = "glob",
    ret: str = "",
    *,
    kwarg: Any = None,
) -> dict[str, Any]:
    """Call a function on minions, and give each one's return. One that did not return gives False.

    Example: natron run salt.execute 'web*' grains.get arg='[os]'
    """
    args, kwargs = split_keywords(arg if isinstance(arg, list | tuple) else [arg])
    options = {"kwargs": kwargs | (kwarg or {}), "timeout": timeout, "tgt_type": tgt_type, "returner": ret}
    returns = Fleet(ctx.fleet).returns(tgt, fun, args, **options)
    return {minion: each.answered and each.value for minion, each in returns.items()}
