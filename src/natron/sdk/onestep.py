"""The plan of a state that makes one call to a server or tool."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from natron.sdk import Action, Context, Footprint, Irreversible, Plan, Report, Reversal

WayBack = Reversal | Irreversible


def one_change(
    do: Callable[[Context], object],
    would: str,
    done: str,
    changes: Mapping[str, Any],
    reversal: WayBack | None = None,
    footprint: Footprint | None = None,
) -> Action:
    """A change that reports the same `changes` in a dry run and in a real one."""
    return Action(do, would=Report(would, changes), done=Report(done, changes), footprint=footprint, reversal=reversal)


def one_step(
    do: Callable[[Context], object],
    would: str,
    done: str,
    changes: Mapping[str, Any],
    reversal: WayBack | None = None,
    footprint: Footprint | None = None,
) -> Plan:
    return Plan(one_change(do, would, done, changes, reversal, footprint))


def creation(kind: str, name: str, create: Callable[[Context], object], reversal: WayBack | None = None) -> Plan:
    would, done = f"{kind} {name} is set to be created", f"The {kind.lower()} {name} has been created"
    return one_step(create, would, done, {name: "Present"}, reversal)


def removal(
    kind: str,
    name: str,
    exists: bool,
    remove: Callable[[Context], object],
    reversal: WayBack | None = None,
    key: str = "",
) -> Plan:
    if not exists:
        return Plan(settled=f"{kind} {name} is not present, so it cannot be removed")
    would, done = f"{kind} {name} is set to be removed", f"{kind} {name} has been removed"
    return one_step(remove, would, done, {key or name: "Absent"}, reversal)


def verdict(holds: bool, comment: str, data: Any) -> Plan:
    """The plan of a state that only checks, and gives what it saw as `data`."""
    report = Report(comment, result=holds, extra={"data": data})
    return Plan(Action(lambda ctx: report, would=report, footprint=Footprint()))
