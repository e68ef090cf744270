"""Group minions by what a function returns, to find the few that differ."""

from __future__ import annotations

import difflib
from typing import Any, Literal

from natron.sdk import Context, runner
from natron.wire.fleet import Fleet


@runner("survey.hash")
def pools(
    ctx: Context,
    tgt: Any,
    fun: str,
    *args: Any,
    survey_sort: Literal["up", "down"] = "down",
    tgt_type: str = "glob",
    timeout: float | None = None,
    **kwargs: Any,
) -> list[dict[str, Any]]:
    """Each distinct `result`, as text, with the `pool` of minions that gave it. The largest pool is first.

    Example: natron run survey.hash '*' pkg.version openssl
    """
    returns = Fleet(ctx.fleet).returns(tgt, fun, args, kwargs=kwargs, tgt_type=tgt_type, timeout=timeout)
    found: dict[str, list[str]] = {}
    for minion, each in sorted(returns.items()):
        found.setdefault(str(each.value), []).append(minion)
    by_size = sorted(found.items(), key=lambda item: len(item[1]), reverse=survey_sort == "down")
    return [{"pool": pool, "result": result} for result, pool in by_size]


@runner("survey.diff")
def diff(ctx: Context, tgt: Any, fun: str, *args: Any, **kwargs: Any) -> list[dict[str, Any]]:
    """As `survey.hash`, with a `diff` against the first pool in place of each later pool's result.

    Example: natron run survey.diff 'web*' file.read /etc/hosts
    """
    found = ctx.catalog.get("runners", "survey.hash")(ctx, tgt, fun, *args, **kwargs)
    for each in found[1:]:
        lines = difflib.unified_diff(found[0]["result"].splitlines(), each.pop("result").splitlines(), lineterm="")
        each["diff"] = "\n".join(list(lines)[2:])
    return found
