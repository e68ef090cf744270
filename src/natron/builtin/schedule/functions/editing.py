"""Add, change and remove jobs. With `persist=False` a change ends when the minion restarts."""

from __future__ import annotations

from typing import Any

from natron.builtin.schedule.table import Answer, answer, build, commit, refusal, timetable, why_fixed
from natron.schedule.book import Edits
from natron.sdk import ArgumentError, Context, function


@function("schedule.build_schedule_item", read_only=True)
def build_schedule_item(ctx: Context, name: str, **job: Any) -> dict[str, Any]:
    """The entry that `schedule.add` would make."""
    try:
        return build(timetable(ctx), name, job)
    except ArgumentError as error:
        return refusal(error.message)


@function("schedule.add", exclusive=True)
def add(ctx: Context, name: str, test: bool = False, persist: bool = True, **job: Any) -> Answer:
    """Add a job. Its function's arguments are `job_args` and `job_kwargs`.

    Example: natron exec '*' schedule.add nightly function=state.apply cron='0 3 * * *' splay=600
    """
    table = timetable(ctx)
    if name in table.entries:
        return refusal(f"Job {name} already exists in schedule.")
    try:
        new = build(table, name, job)
    except ArgumentError as error:
        return refusal(error.message)
    if test:
        return answer(f"Job: {name} would be added to schedule.")
    commit(ctx, table, lambda edits: edits.put(name, new), persist)
    return answer(f"Added job: {name} to schedule.", {name: "added"})


@function("schedule.modify", exclusive=True)
def modify(ctx: Context, name: str, test: bool = False, persist: bool = True, **job: Any) -> Answer:
    """Replace a job or, if no `function` is given, change only the options that are.

    Example: natron exec '*' schedule.modify nightly cron='0 4 * * *'
    """
    table = timetable(ctx)
    if name not in table.entries:
        return refusal(f"Job {name} does not exist in schedule.")
    old = table.entries[name].given
    try:
        new = build(table, name, job, None if "function" in job else old)
    except ArgumentError as error:
        return refusal(error.message)
    if new == old:
        return answer(f"Job {name} in correct state")
    if reason := why_fixed(table, name):
        return refusal(reason)
    changes = {name: {"old": old, "new": new}}
    if test:
        return answer(f"Job: {name} would be modified in schedule.", changes)
    commit(ctx, table, lambda edits: edits.put(name, new), persist)
    return answer(f"Modified job: {name} in schedule.", changes)


@function("schedule.delete", exclusive=True)
def delete(
    ctx: Context,
    name: str,
    test: bool = False,
    persist: bool = True,
    offline: bool = False,  # The schedule is reached with or without a daemon.
) -> Answer:
    """Remove a job. One from the config stays removed until its entry there changes."""
    table = timetable(ctx)
    if name not in table.entries:
        return refusal(f"Job {name} does not exist.")
    if reason := why_fixed(table, name):
        return refusal(reason)
    if test:
        return answer(f"Job: {name} would be deleted from schedule.")
    commit(ctx, table, lambda edits: edits.delete(name, table.configured), persist)
    return answer(f"Deleted Job {name} from schedule.", {name: "removed"})


@function("schedule.purge", exclusive=True)
def purge(
    ctx: Context,
    test: bool = False,
    persist: bool = True,
    offline: bool = False,  # The schedule is reached with or without a daemon.
) -> Answer:
    """Remove every job but the pillar's."""
    table = timetable(ctx)
    names = [name for name in table.entries if not why_fixed(table, name)]
    if test:
        return answer([f"Job: {name} would be deleted from schedule." for name in names])

    def delete_all(edits: Edits) -> None:
        for name in names:
            edits.delete(name, table.configured)

    commit(ctx, table, delete_all, persist)
    return answer([f"Deleted job: {name} from schedule." for name in names], dict.fromkeys(names, "removed"))


@function("schedule.save")
def save(ctx: Context, test: bool = False) -> Answer:
    """Keep the changes that were made with `persist=False`."""
    if test:
        return {"comment": "Schedule would be saved.", "result": True}
    timetable(ctx).book.save()
    return {"comment": "Schedule (non-pillar items) saved.", "result": True}


@function("schedule.reload")
def reload(ctx: Context) -> Answer:
    """Drop the changes that were made with `persist=False`, and refresh the pillar."""
    timetable(ctx).book.drop_unsaved()
    ctx.call("saltutil.refresh_pillar")
    return {"comment": ["Reloaded schedule on minion."], "result": True}


@function("schedule.copy")
def copy(ctx: Context, name: str, target: str, test: bool = False) -> Answer:
    """Add a job to the minions that match `target`. The master's `peer` setting must allow `schedule.add`."""
    return _send(ctx, name, target, "copied", test)


@function("schedule.move")
def move(ctx: Context, name: str, target: str, test: bool = False) -> Answer:
    """As `schedule.copy`, and remove the job here once every target has it."""
    table = timetable(ctx)
    if name in table.entries and (reason := why_fixed(table, name)):
        return refusal(reason)
    sent = _send(ctx, name, target, "moved", test)
    if sent["result"] and not test:
        delete(ctx, name)
    return sent


def _send(ctx: Context, name: str, target: str, verb: str, test: bool) -> Answer:
    table = timetable(ctx)
    if name not in table.jobs:
        return refusal(f"Job {name} does not exist.")
    if test:
        return answer(f"Job: {name} would be {verb} from schedule.")
    returns = ctx.call("publish.publish", target, "schedule.add", [{**table.entries[name].given, "__kwarg__": True}])
    failed = {minion: each for minion, each in returns.items() if not (isinstance(each, dict) and each["result"])}
    if failed or not returns:
        return refusal(f"Job {name} was not {verb}: {failed or 'no minion answered'}")
    return answer(f"{verb.title()} Job {name} from schedule to minion(s).") | {"minions": sorted(returns)}
