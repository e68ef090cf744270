"""Use the master from an orchestration, a pillar, or a minion on the master's machine.

The link to a master is imported on use, since the rest of `saltutil` also runs over SSH, with no C extension.
"""

from __future__ import annotations

from typing import Any

from natron.data.arguments import split_keywords
from natron.sdk import Context, function


@function("saltutil.runner")
def runner(
    ctx: Context, name: str, arg: Any = None, kwarg: Any = None, full_return: bool = False, **kwargs: Any
) -> Any:
    """Call a runner, with the list `arg` and any keywords.

    Example: {% set addresses = salt['saltutil.runner']('mine.get', tgt='web*', fun='network.ip_addrs') %}
    """
    from natron.sdk.fleet import run_nested

    done = run_nested(ctx, name, list(arg or ()), kwargs | (kwarg or {}))
    return {"return": done.value, "success": not done.failed, "jid": done.jid} if full_return else done.value


@function("saltutil.wheel")
def wheel(ctx: Context, name: str, *args: Any, **kwargs: Any) -> dict[str, Any]:
    """Call a wheel function, and give its value under `return`.

    Example: natron call saltutil.wheel key.accept match=web3
    """
    from natron.sdk.fleet import master_fleet

    return {"fun": f"wheel.{name}", "return": master_fleet(ctx).wheel(name, *args, **kwargs), "success": True}


@function("saltutil.cmd")
def cmd(
    ctx: Context,
    tgt: Any,
    fun: str,
    arg: Any = (),
    timeout: float | None = None,
    tgt_type: str = "glob",
    ret: str = "",
    kwarg: Any = None,
    *,
    batch: str | None = None,
    subset: int | None = None,
) -> dict[str, Any]:
    """Call a function on minions, and give each one's `ret`, `retcode` and `jid`."""
    from natron.sdk.fleet import master_fleet

    args, kwargs = split_keywords(arg if isinstance(arg, list | tuple) else [arg])
    options = {"timeout": timeout, "tgt_type": tgt_type, "returner": ret, "batch": batch, "subset": subset}
    returns = master_fleet(ctx).returns(tgt, fun, args, kwargs=kwargs | (kwarg or {}), **options)
    return {minion: {"ret": each.value, "retcode": each.retcode, "jid": each.jid} for minion, each in returns.items()}
