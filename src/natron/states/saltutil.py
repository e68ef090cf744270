"""Fetch users' own modules in the course of a run."""

from __future__ import annotations

from typing import Any

from natron.modules.saltutil.sync import SYNCED
from natron.sdk import Action, Context, Footprint, Plan, ReadContext, Report, state


def _offer(kind: str) -> None:
    function = f"saltutil.sync_{kind}"

    def sync(
        ctx: ReadContext,
        name: str,
        saltenv: Any = None,
        refresh: bool = True,
        extmod_whitelist: Any = None,
        extmod_blacklist: Any = None,
    ) -> Plan:
        def fetch(ctx: Context) -> Report:
            synced = ctx.call(function, saltenv, refresh, extmod_whitelist, extmod_blacklist)
            changes = {key: names for key, names in (synced if kind == "all" else {kind: synced}).items() if names}
            if not changes:
                return Report("No updates to sync")
            return Report("Sync performed" if kind == "all" else f"Updated {kind}.", changes)

        return Plan(Action(fetch, would=Report(f"{function} would have been run"), footprint=Footprint()))

    sync.__doc__ = f"Run the function `{function}`, so that later states can use what it fetches."
    state(function)(sync)


for _kind in ("all", *SYNCED):
    _offer(_kind)
