"""What the states that compare a NAPALM getter with a declaration have in common."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from natron.builtin.net.loading import load, refuse_while_unconfirmed
from natron.builtin.net.templates import Step, commands_for
from natron.sdk import Action, Context, Irreversible, Plan, ReadContext, Report, Reversal

SETTLED = "Device configured properly."
NO_COPY = Irreversible("a device's configuration holds passwords, so no copy is kept. net.rollback undoes one commit")


def plan_steps(
    ctx: ReadContext, steps: list[Step], changes: dict[str, Any], dry_comment: str, way_back: Sequence[Step] = ()
) -> Plan:
    """All the steps go into one commit, so the device is never left between two."""
    if not steps:
        return Plan(settled=SETTLED)
    text, changes = commands_for(ctx, *steps), ctx.secrets.redact(changes)
    refuse_while_unconfirmed(ctx)
    reversal: Reversal | Irreversible = NO_COPY
    if way_back:
        commands = commands_for(ctx, *way_back)
        reversal = Reversal("Put the device's settings back", "net.commit_commands", [commands])

    def commit(ctx: Context) -> Report:
        loaded = load(ctx, text)
        if not loaded["result"]:
            return Report(loaded["comment"], result=False)
        return Report("Configuration updated!", changes) if loaded["diff"] else Report(loaded["comment"])

    return Plan(Action(commit, would=Report(dry_comment, changes), reversal=reversal))
