"""The plan of a state that makes one call to a server, with a footprint that no journal can restore."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from natron.sdk import Action, Context, Plan, Report


def one_step(do: Callable[[Context], object], would: str, done: str, changes: Mapping[str, Any]) -> Plan:
    return Plan(Action(do, would=Report(would, changes), done=Report(done, changes)))


def removal(kind: str, name: str, exists: bool, remove: Callable[[Context], object]) -> Plan:
    if not exists:
        return Plan(settled=f"{kind} {name} is not present, so it cannot be removed")
    return one_step(remove, f"{kind} {name} is set to be removed", f"{kind} {name} has been removed", {name: "Absent"})
