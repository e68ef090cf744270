"""Kernel settings."""

from __future__ import annotations

from natron.builtin.sysctl.conf import Value, config_with, is_shown_as, overriding_file
from natron.builtin.sysctl.functions import assign, default_config, get
from natron.sdk import AbsPath, Action, Change, Context, Footprint, Plan, ReadContext, Report, Reversal, state
from natron.sdk.edits import Access, Rewrite


@state("sysctl.present", manages="kernel setting")
def present(ctx: ReadContext, name: str, value: Value, config: AbsPath | None = None) -> Plan:
    """Keep a setting at `value`, now and at boot. A value that the kernel refuses is not written to `config`.

    Example:
        vm.swappiness:
          sysctl.present:
            - value: 10
    """
    config, old = config or default_config(ctx), get(ctx, name)
    data, settled = config_with(ctx, config, name, value), f"Sysctl value {name} = {value} is already set"
    if ctx.state and (other := overriding_file(ctx, config, name, value)):
        ctx.state.warn(f"At boot, {other} gives {name} another value. Remove it there, or name that file as 'config'.")
    would = Report(f"Sysctl option {name} set to be changed to {value}")
    done = Report(f"Updated sysctl value {name} = {value}", {name: value})

    def change(ctx: Context) -> Report:
        assign(ctx, name, value)
        # The kernel may also round a value.
        return Report() if data else Report(settled) if get(ctx, name) == old else done

    changes: list[Change] = []
    if not is_shown_as(value, old):
        undo = Reversal(f"Set {name} back to {old}", "sysctl.assign", [name, old])
        changes.append(Action(change, would=Report() if data else would, footprint=Footprint(), reversal=undo))
    if data:
        changes.append(Rewrite(ctx, config, data, would=would, done=done, parents=Access(mode=0o755)))
    return Plan(*changes, settled=settled)
