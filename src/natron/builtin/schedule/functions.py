"""A minion's timed jobs. Changes are kept in its state folder, and need no running daemon.

With `persist=False` a change ends when the minion restarts. The pillar's jobs can be switched off and on, run early,
skipped and postponed, but not changed.
"""

from __future__ import annotations

import time
from typing import Any, Literal

from natron.builtin.schedule.table import Answer, answer, build, commit, listed, refusal, timetable, why_fixed
from natron.data.yamlio import dump_yaml
from natron.schedule.book import Edits
from natron.schedule.record import Record
from natron.schedule.times import ISO_FORMAT, exact_time, shown
from natron.sdk import ArgumentError, Context, function
from natron.wire.control import FireScheduledJob, GetNextFiring


@function("schedule.list", read_only=True)
def list_(
    ctx: Context,
    show_all: bool = False,  # No job is hidden.
    show_disabled: bool = True,
    where: Literal["opts", "pillar"] | None = None,
    return_yaml: bool = True,
    offline: bool = False,  # The schedule is reached with or without a daemon.
) -> Any:
    """The jobs. `where` keeps only the pillar's, or only the others. `schedule.errors` explains any that are missing.

    Example: natron exec '*' schedule.list
    """
    table = timetable(ctx)
    table.book.read()  # A list without the saved jobs must not pass for the whole.
    jobs = {
        name: listed(ctx, table.entries[name].given)
        for name, job in table.jobs.items()
        if (show_disabled or job.own.enabled)
        and where in (None, "pillar" if table.entries[name].origin == "pillar" else "opts")
    }
    return dump_yaml({"schedule": jobs}, default_flow_style=False, keep_order=False) if return_yaml else jobs


@function("schedule.errors", read_only=True)
def errors(ctx: Context) -> list[str]:
    """The entries that are ignored, each with its source and its fault. With any, the job fails."""
    faults = timetable(ctx).faults
    ctx.retcode = int(bool(faults))
    return faults


@function("schedule.is_enabled", read_only=True)
def is_enabled(ctx: Context, name: str | None = None) -> Any:
    """Whether the schedule runs. With a `name`, that job's entry, or an empty dict."""
    table = timetable(ctx)
    if name is None:
        return table.settings.enabled
    return listed(ctx, table.entries[name].given) if name in table.jobs else {}


@function("schedule.show_next_fire_time", read_only=True)
def show_next_fire_time(ctx: Context, name: str, time_fmt: str = ISO_FORMAT) -> Answer:
    """When a job is next due, splay included."""
    if name not in timetable(ctx).jobs:
        return {"comment": f"Job {name} does not exist.", "result": False}
    if moment := _next_firing(ctx, name):
        return {"result": True, "next_fire_time": shown(moment, time_fmt)}
    reason = "its time has passed" if ctx.control else "the minion is not running"
    return {"comment": f"Job {name} has no next fire time: {reason}.", "result": True}


@function("schedule.job_status", read_only=True)
def job_status(ctx: Context, name: str, time_fmt: str = ISO_FORMAT) -> dict[str, Any]:
    """A job's entry, with its source, its last run, its next, and the reason if it was last skipped."""
    table = timetable(ctx)
    if name not in table.jobs:
        return {}
    given, origin = table.entries[name]
    firings, following = Record(ctx.opts.paths).read(name).firings, _next_firing(ctx, name)
    status = {"_source": table.book.source(name, origin), "_next_fire_time": following and shown(following, time_fmt)}
    if runs := [firing for firing in firings if firing.jid]:
        status |= {"_last_run": shown(runs[-1].time, time_fmt), "_last_result": runs[-1].result}
    if firings and not firings[-1].jid:
        status |= {"_skip_reason": firings[-1].reason, "_skipped_time": shown(firings[-1].time, time_fmt)}
    return listed(ctx, given) | status


@function("schedule.history", read_only=True)
def history(ctx: Context, name: str | None = None) -> dict[str, list[dict[str, Any]]]:
    """The latest firings and skips of every job, or of one, each with its reason.

    Example: natron exec web1 schedule.history nightly
    """
    return Record(ctx.opts.paths).history(name)


def _next_firing(ctx: Context, name: str) -> float | None:
    return ctx.control.ask(GetNextFiring(name)) if ctx.control else None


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


_WORDS = {True: "enabled", False: "disabled"}


@function("schedule.enable")
def enable(ctx: Context, test: bool = False, persist: bool = True) -> Answer:
    """Let the schedule run again."""
    return _switch_all(ctx, True, test, persist)


@function("schedule.disable")
def disable(ctx: Context, test: bool = False, persist: bool = True) -> Answer:
    """Skip every job until `schedule.enable`."""
    return _switch_all(ctx, False, test, persist)


@function("schedule.enable_job")
def enable_job(ctx: Context, name: str, test: bool = False, persist: bool = True) -> Answer:
    """Let one job run again."""
    return _switch(ctx, name, True, test, persist)


@function("schedule.disable_job")
def disable_job(ctx: Context, name: str, test: bool = False, persist: bool = True) -> Answer:
    """Skip one job until `schedule.enable_job`."""
    return _switch(ctx, name, False, test, persist)


@function("schedule.run_job")
def run_job(ctx: Context, name: str, force: bool = False) -> Answer:
    """Start a job now. With `force`, do so even if it is disabled."""
    if not (job := timetable(ctx).jobs.get(name)):
        return _plain(f"Job {name} does not exist.", False)
    if not job.own.enabled and not force:
        ctx.retcode = 1  # Nothing ran, although `result` is True as in Salt.
        return _plain(f"Job {name} is disabled.")
    if not ctx.control:
        return _plain(f"Job {name} cannot be started, since the minion is not running.", False)
    if not (jid := ctx.control.ask(FireScheduledJob(name))):
        return _plain(f"Job {name} is still running, and maxrunning is {job.maxrunning}.", False)
    return _plain(f"Scheduling Job {name} on minion.") | {"jid": jid}


@function("schedule.skip_job", exclusive=True)
def skip_job(ctx: Context, name: str, current_time: str, time_fmt: str = ISO_FORMAT, test: bool = False) -> Answer:
    """Leave out the run that is due at `current_time`.

    Example: natron exec db1 schedule.skip_job nightly 2030-01-01T03:00:00
    """
    done = f"Job: {name} would be skipped in schedule." if test else f"Added Skip Job {name} in schedule."
    return _add_times(ctx, name, {"skip_explicit": current_time}, time_fmt, test, done)


@function("schedule.postpone_job", exclusive=True)
def postpone_job(
    ctx: Context, name: str, current_time: str, new_time: str, time_fmt: str = ISO_FORMAT, test: bool = False
) -> Answer:
    """Move the run that is due at `current_time` to `new_time`."""
    done = f"Job: {name} would be postponed in schedule." if test else f"Postponed Job {name} in schedule."
    return _add_times(ctx, name, {"skip_explicit": current_time, "run_explicit": new_time}, time_fmt, test, done)


def _plain(comment: str, result: bool = True) -> Answer:
    return {"comment": comment, "result": result}


def _switch_all(ctx: Context, enabled: bool, test: bool, persist: bool) -> Answer:
    word = _WORDS[enabled]
    if test:
        return answer(f"Schedule would be {word}.")
    commit(ctx, timetable(ctx), lambda edits: setattr(edits, "enabled", enabled), persist)
    return answer(f"{word.title()} schedule on minion.", {"schedule": word})


def _switch(ctx: Context, name: str, enabled: bool, test: bool, persist: bool) -> Answer:
    table, word = timetable(ctx), _WORDS[enabled]
    if name not in table.entries:
        return refusal(f"Job {name} does not exist.")
    if test:
        return answer(f"Job: {name} would be {word} in schedule.")
    commit(ctx, table, lambda edits: edits.amend(name, enabled=enabled), persist)
    return answer(f"{word.title()} Job {name} in schedule.", {name: word})


def _add_times(ctx: Context, name: str, times: dict[str, str], time_format: str, test: bool, done: str) -> Answer:
    table = timetable(ctx)
    if not (job := table.jobs.get(name)):
        return _plain(f"Job {name} does not exist.", False)
    earlier = {"skip_explicit": job.skipped_times.times, "run_explicit": job.extra_times.times}
    amended: dict[str, Any] = {}
    for key, text in times.items():
        try:
            moments = {exact_time(text, time_format), *(each for each in earlier[key] if each > time.time() - 86400)}
        except ValueError as error:
            return _plain(str(error), False)
        amended[key] = [{"time": shown(each), "time_fmt": ISO_FORMAT} for each in sorted(moments)]
    if not test:
        commit(ctx, table, lambda edits: edits.amend(name, **amended))
    return _plain(done)
