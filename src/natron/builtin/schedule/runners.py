"""The master's own schedule."""

from __future__ import annotations

from typing import Any

from natron.schedule.record import Record
from natron.schedule.timetable import Timetable
from natron.sdk import Context, runner


@runner("schedule.list")
def list_(ctx: Context) -> dict[str, Any]:
    """The jobs in the master's `schedule` setting. Entries at fault are explained under `_errors`."""
    table = Timetable(ctx.opts, {}, {})
    ctx.retcode = int(bool(table.faults))
    return {name: table.entries[name].given for name in table.jobs} | (
        {"_errors": table.faults} if table.faults else {}
    )


@runner("schedule.is_enabled")
def is_enabled(ctx: Context) -> bool:
    """Whether the master's schedule runs. It does not with `enabled: False` among its entries."""
    return Timetable(ctx.opts, {}, {}).settings.enabled


@runner("schedule.history")
def history(ctx: Context, name: str | None = None) -> dict[str, list[dict[str, Any]]]:
    """The latest firings and skips of this master's jobs, or of one, each with its reason.

    Example: natron run schedule.history nightly
    """
    return Record(ctx.opts.paths).history(name)
