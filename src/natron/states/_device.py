"""What the states that compare a NAPALM getter with a declaration have in common."""

from __future__ import annotations

from typing import Any

from natron.modules.net._loading import load
from natron.modules.net._templates import Step, commands_for
from natron.sdk import Action, Context, Plan, ReadContext, Report

SETTLED = "Device configured properly."


def plan_steps(ctx: ReadContext, steps: list[Step], changes: dict[str, Any], dry_comment: str) -> Plan:
    """All the steps go into one commit, so the device is never left between two."""
    if not steps:
        return Plan(settled=SETTLED)
    text, changes = commands_for(ctx._full, *steps), ctx.secrets.redact(changes)

    def commit(ctx: Context) -> Report:
        loaded = load(ctx, text)
        if not loaded["result"]:
            return Report(loaded["comment"], result=False)
        return Report("Configuration updated!", changes) if loaded["diff"] else Report(loaded["comment"])

    return Plan(Action(commit, would=Report(dry_comment, changes)))
