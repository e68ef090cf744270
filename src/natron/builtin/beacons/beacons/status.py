"""A regular sign of life, with figures from the `status` functions."""

from __future__ import annotations

import datetime
from typing import Any

from natron.builtin.beacons.offering import Event, offer
from natron.sdk import CommandError, Context

_USUAL = ("loadavg", "cpustats", "meminfo", "vmstats", "time")


def _read(given: dict[str, Any]) -> dict[str, list[Any]]:
    wanted = given or dict.fromkeys(_USUAL)
    return {name: fields if isinstance(fields, list) else [fields or "all"] for name, fields in wanted.items()}


@offer("status", _read)
def poll(ctx: Context, wanted: dict[str, list[Any]]) -> list[Event]:
    """Report `status.NAME` for each name: `all` of it, or the listed keys or places."""
    data = {}
    for name, fields in wanted.items():
        value = ctx.call(f"status.{name}")
        try:
            is_whole = "all" in fields or not isinstance(value, dict | list)
            data[name] = value if is_whole else {field: value[field] for field in fields}
        except (LookupError, TypeError):
            raise CommandError(f"status.{name} does not have all of {fields}") from None
    return [{"tag": datetime.datetime.now(datetime.UTC).replace(tzinfo=None).isoformat(), "data": data}]
