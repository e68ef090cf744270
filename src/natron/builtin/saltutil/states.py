"""Fetch users' own modules in the course of a run."""

from __future__ import annotations

from typing import Any

from natron.builtin.saltutil.functions.sync import SYNCED
from natron.sdk import Change, Context, Footprint, Irreversible, Plan, ReadContext, Report, state
from natron.sdk.context import with_full_context


class _Sync(Change):
    """A dry run syncs too, into its own copy of the modules, so that it sees what the later states will."""

    def __init__(self, kind: str, options: dict[str, Any]) -> None:
        self._kind = kind
        self._options = options

    def footprint(self) -> Footprint:
        return Footprint()

    def preview(self, ctx: ReadContext) -> Report:
        report = with_full_context(self.apply)(ctx)
        return Report(f"saltutil.sync_{self._kind} would have been run", report.changes) if report.changes else report

    def apply(self, ctx: Context) -> Report:
        kind = self._kind
        synced = ctx.call(f"saltutil.sync_{kind}", **self._options)
        changes = {key: names for key, names in (synced if kind == "all" else {kind: synced}).items() if names}
        if not changes:
            return Report("No updates to sync", result=True)
        return Report("Sync performed" if kind == "all" else f"Updated {kind}.", changes)

    def reversal(self) -> Irreversible:
        return Irreversible("modules follow the state tree, and come back with a sync of its older version")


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
        lists = {"extmod_whitelist": extmod_whitelist, "extmod_blacklist": extmod_blacklist}
        return Plan(_Sync(kind, {"saltenv": saltenv, "refresh": refresh, **lists}))

    sync.__doc__ = f"Run the function `{function}`, so that later states can use what it fetches."
    state(function, manages=[])(sync)


for _kind in ("all", *SYNCED):
    _offer(_kind)
