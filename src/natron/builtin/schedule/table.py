"""What the schedule's functions and states share."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from natron.schedule.book import Edits
from natron.schedule.entries import TRIGGERS, normal_form, unknown_key
from natron.schedule.timetable import Timetable
from natron.sdk import ArgumentError, Context, ReadContext
from natron.wire.control import ReloadSchedule

Answer = dict[str, Any]
_NOT_OF_THE_JOB = ("test", "persist", "offline")


def timetable(ctx: ReadContext) -> Timetable:
    table = Timetable(ctx.opts, ctx.pillar, ctx.grains, ctx.pillar_sources)
    ctx.secrets.add(*table.book.secrets)
    table.book.secrets = ctx.secrets.learn([entry.given for entry in table.entries.values()])
    return table


def listed(ctx: ReadContext, entries: Any) -> Any:
    """A direct call gets no secrets. Templates and modules do."""
    return ctx.secrets.redact(entries) if ctx.job.fun.startswith("schedule.") else entries


def commit(ctx: Context, table: Timetable, change: Callable[[Edits], object], persist: bool = True) -> None:
    table.edit(change, persist=persist)
    if ctx.control:
        ctx.control.ask(ReloadSchedule())


def answer(comment: Any, changes: Mapping[str, Any] | None = None, result: bool = True) -> Answer:
    return {"comment": comment, "changes": dict(changes or {}), "result": result}


def refusal(comment: str) -> Answer:
    return answer(comment, result=False)


def build(table: Timetable, name: str, given: Mapping[str, Any], base: Any = None) -> dict[str, Any]:
    """A checked job, from arguments laid over the job `base`. A new time replaces the old one."""
    kept = dict(base) if isinstance(base, Mapping) else {}
    if given.keys() & TRIGGERS:
        kept = {key: value for key, value in kept.items() if key not in (*TRIGGERS, "once_fmt")}
    job = normal_form(name, kept | {key: value for key, value in given.items() if key not in _NOT_OF_THE_JOB})
    try:
        table.parse(name, job)
        if doubt := unknown_key({key: None for key in job if key not in kept}):
            raise ArgumentError(doubt)
    except ArgumentError as error:
        raise ArgumentError(f"Job {name} is not valid. {error.message}") from None
    return job


def why_fixed(table: Timetable, name: str) -> str | None:
    if table.entries[name].origin == "pillar":
        return f"Job {name} is set in the pillar. Change it there, or use schedule.disable_job."
    return None
