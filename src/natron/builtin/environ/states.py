"""The environment of the programs that later states start."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from natron.builtin.environ.functions import assign, wanted_values
from natron.sdk import Action, Footprint, Irreversible, Plan, ReadContext, Report, Resource, state


@state("environ.setenv", manages=Resource("variable", drift="never"))
def setenv(
    ctx: ReadContext,
    name: str,
    value: Any,
    false_unsets: bool = False,
    clear_all: bool = False,
    update_minion: bool = False,
    permanent: Any = False,  # For Windows.
) -> Plan:
    """Set the variable `name`, or each of a mapping, for the rest of the run. See the function `environ.setenv`."""
    wanted = wanted_values(ctx, value if isinstance(value, Mapping) else {name: value}, false_unsets, clear_all)
    env = ctx.host.shell.env
    changes = {key: new for key, new in wanted.items() if env.get(key, "" if new == "" else None) != new}
    if not changes:
        return Plan(settled="Environ values are already set with the correct values")
    reported = {key: new for key, new in wanted.items() if new is not None or key in changes}  # Salt lists them all.
    return Plan(
        Action(
            lambda ctx: assign(ctx, changes, update_minion),
            # The host itself is not changed, so a dry run counts this as a success, as Salt's does.
            would=Report("Environ values will be changed", changes, result=True),
            done=Report("Environ values were set", reported),
            footprint=Footprint(),
            reversal=Irreversible("the minion keeps the variables until it restarts") if update_minion else None,
        )
    )
