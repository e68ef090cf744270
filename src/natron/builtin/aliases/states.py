"""Mail aliases. Comments, order and other lines stay as they are."""

from __future__ import annotations

from natron.builtin.aliases.functions import has_target, rebuild_or_restore
from natron.builtin.aliases.table import Target, aliases_path, targets, with_alias
from natron.sdk import Plan, ReadContext, Report, Reversal, state
from natron.sdk.edits import Rewrite


@state("alias.present", manages="mail alias")
def present(ctx: ReadContext, name: str, target: Target) -> Plan:
    """Keep mail for `name` going to `target`, which may be a list."""
    if has_target(ctx, name, target):
        return Plan(settled=f"Alias {name} already present")
    return _plan(
        ctx, name, target, f"Alias {name} -> {target} is set to be added", f"Set email alias {name} -> {target}"
    )


@state("alias.absent", manages="mail alias")
def absent(ctx: ReadContext, name: str) -> Plan:
    """Keep an alias out."""
    if not targets(ctx, name):
        return Plan(settled=f"Alias {name} already absent")
    return _plan(ctx, name, None, f"Alias {name} is set to be removed", f"Removed alias {name}")


class _Reindexed(Rewrite):
    def reversal(self) -> Reversal:
        return Reversal("Index the mail aliases again", "aliases.rebuild", last=True)


def _plan(ctx: ReadContext, name: str, target: str | None, would: str, done: str) -> Plan:
    path = aliases_path(ctx)
    data = with_alias(old := ctx.files.read_bytes(path), name, target)
    return Plan(
        _Reindexed(
            ctx,
            path,
            data,
            would=Report(would),
            done=Report(done, {"alias": name}),
            after=lambda ctx: rebuild_or_restore(ctx, old),
        )
    )
