"""Read and refresh the mine from the master."""

from __future__ import annotations

from typing import Any

from natron.sdk import Context, runner
from natron.sdk.arguments import as_names
from natron.wire.fleet import Fleet
from natron.wire.from_minion import GetMine


@runner("mine.get")
def get(ctx: Context, tgt: Any, fun: Any, tgt_type: str = "glob") -> dict[str, Any]:
    """One entry by minion or, for several names, by name and then minion. `allow_tgt` does not bind the master.

    Example: natron run mine.get 'web*' network.ip_addrs
    """
    names = as_names(fun)
    found = ctx.fleet.ask(GetMine(tgt, names, tgt_type))
    return found if isinstance(fun, list) or len(names) != 1 else found.get(names[0], {})


@runner("mine.update")
def update(
    ctx: Context, tgt: Any, tgt_type: str = "glob", clear: bool = False, mine_functions: Any = None
) -> dict[str, Any]:
    """Have minions run `mine.update`."""
    kwargs = {"clear": clear, "mine_functions": mine_functions}
    answers = Fleet(ctx.fleet).returns(tgt, "mine.update", tgt_type=tgt_type, kwargs=kwargs)
    ctx.retcode = int(not answers or any(each.retcode for each in answers.values()))
    return {minion: each.value for minion, each in sorted(answers.items())}
