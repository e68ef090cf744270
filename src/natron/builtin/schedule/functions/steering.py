"""Switch jobs off and on, run them early, skip or postpone them. These work on the pillar's jobs too."""

from __future__ import annotations

import time
from typing import Any

from natron.builtin.schedule.table import Answer, answer, commit, refusal, timetable
from natron.schedule.times import ISO_FORMAT, exact_time, shown
from natron.sdk import Context, function
from natron.wire.control import FireScheduledJob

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
