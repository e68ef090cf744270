"""Look at the schedule, and at what it has done."""

from __future__ import annotations

from typing import Any, Literal

from natron.builtin.schedule.table import Answer, listed, timetable
from natron.data.yamlio import dump_yaml
from natron.schedule.record import Record
from natron.schedule.times import ISO_FORMAT, shown
from natron.sdk import Context, function
from natron.wire.control import GetNextFiring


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
