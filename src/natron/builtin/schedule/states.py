"""Jobs in the minion's schedule. With `persist: False` a change ends when the minion restarts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any

from natron.builtin.schedule.table import build, commit, timetable, why_fixed
from natron.schedule.book import Edits
from natron.schedule.entries import ALIASES, KEYS
from natron.schedule.timetable import Timetable
from natron.sdk import CommandError, Footprint, Missing, Plan, ReadContext, Reversal, Thing, state
from natron.sdk.onestep import one_step

_REREAD = Reversal("have the minion read its schedule again", "saltutil.refresh_pillar", last=True)


@state("schedule.present", manages="scheduled job")
def present(
    ctx: ReadContext,
    name: str,
    persist: bool = True,
    offline: bool = False,  # The schedule is reached with or without a daemon.
    **options: Annotated[Any, (*KEYS, *ALIASES)],
) -> Plan:
    """Keep a job in the schedule exactly as given. Its function's arguments are `job_args` and `job_kwargs`."""
    table = timetable(ctx)
    known = {key: value for key, value in options.items() if key in KEYS or key in ALIASES}
    for key in options.keys() - known.keys():
        if ctx.state:
            ctx.state.unknown_argument(key, [*KEYS, *ALIASES])
    new = build(table, name, known)
    if name not in table.entries:
        would, done = f"Job: {name} would be added to schedule.", f"Adding new job {name} to schedule"
        return _edit(table, lambda edits: edits.put(name, new), persist, would, done, {name: "added"})
    old = table.entries[name].given
    # What `schedule.skip_job` and `postpone_job` asked for outlasts a highstate.
    new = {key: old[key] for key in ("skip_explicit", "run_explicit") if name in table.jobs and key in old} | new
    if old == new:
        return Plan(settled=f"Job {name} in correct state")
    _refuse_if_fixed(table, name)
    would, done = f"Job: {name} would be modified in schedule.", f"Modifying job {name} in schedule"
    return _edit(table, lambda edits: edits.put(name, new), persist, would, done, {name: {"old": old, "new": new}})


@state("schedule.absent", manages="scheduled job")
def absent(
    ctx: ReadContext,
    name: str,
    persist: bool = True,
    offline: bool = False,  # The schedule is reached with or without a daemon.
) -> Plan:
    """Keep a job out of the schedule."""
    table = timetable(ctx)
    if name not in table.entries:
        return Plan(settled=f"Job {name} not present in schedule")
    _refuse_if_fixed(table, name)
    would, done = f"Job: {name} would be deleted from schedule.", f"Removed job {name} from schedule"
    return _edit(table, lambda edits: edits.delete(name, table.configured), persist, would, done, {name: "removed"})


@state("schedule.enabled", manages="scheduled job")
def enabled(
    ctx: ReadContext,
    name: str,
    persist: bool = True,
    offline: bool = False,  # The schedule is reached with or without a daemon.
) -> Plan:
    """Keep a job switched on."""
    return _switch(ctx, name, True, persist)


@state("schedule.disabled", manages="scheduled job")
def disabled(
    ctx: ReadContext,
    name: str,
    persist: bool = True,
    offline: bool = False,  # The schedule is reached with or without a daemon.
) -> Plan:
    """Keep a job switched off."""
    return _switch(ctx, name, False, persist)


def _switch(ctx: ReadContext, name: str, wanted: bool, persist: bool) -> Plan:
    table, word = timetable(ctx), "enabled" if wanted else "disabled"
    if name not in table.jobs:
        if wanted:
            raise Missing(f"Job {name} not present in schedule")
        return Plan(settled=f"Job {name} not present in schedule")
    if table.jobs[name].own.enabled == wanted:
        return Plan(settled=f"Job {name} is already {word}")
    would, done = f"Job: {name} would be {word} in schedule.", f"{word.title()} job {name} from schedule"
    return _edit(table, lambda edits: edits.amend(name, enabled=wanted), persist, would, done, {name: word})


def _refuse_if_fixed(table: Timetable, name: str) -> None:
    if reason := why_fixed(table, name):
        raise CommandError(reason)


def _edit(
    table: Timetable, change: Callable[[Edits], object], persist: bool, would: str, done: str, changes: dict[str, Any]
) -> Plan:
    footprint = Footprint(writes=[Thing("file", path) for path in table.book.files])
    return one_step(lambda ctx: commit(ctx, table, change, persist), would, done, changes, _REREAD, footprint)
