"""Mail aliases. Comments, order and other lines stay as they are."""

from __future__ import annotations

from natron.modules.aliases import Target, aliases_path, has_target, list_aliases, rebuild
from natron.sdk import Plan, ReadContext, Report, state
from natron.sdk.edits import Rewrite
from natron.system.settings.aliases import with_alias


@state("alias.present")
def present(ctx: ReadContext, name: str, target: Target) -> Plan:
    """Keep mail for `name` going to `target`, which may be a list."""
    if has_target(ctx, name, target):
        return Plan(settled=f"Alias {name} already present")
    return _plan(
        ctx, name, target, f"Alias {name} -> {target} is set to be added", f"Set email alias {name} -> {target}"
    )


@state("alias.absent")
def absent(ctx: ReadContext, name: str) -> Plan:
    """Keep an alias out."""
    if name not in list_aliases(ctx):
        return Plan(settled=f"Alias {name} already absent")
    return _plan(ctx, name, None, f"Alias {name} is set to be removed", f"Removed alias {name}")


def _plan(ctx: ReadContext, name: str, target: str | None, would: str, done: str) -> Plan:
    path = aliases_path(ctx)
    data = with_alias(ctx.files.read_bytes(path), name, target)
    return Plan(Rewrite(ctx, path, data, would=Report(would), done=Report(done, {"alias": name}), after=rebuild))
