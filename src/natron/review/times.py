"""What is wrong with a time, in a crontab or in a schedule."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from natron.errors import ArgumentError
from natron.schedule.book import named
from natron.schedule.entries import SETTINGS, parse_job, parse_setting


class _Field(NamedTuple):
    low: int
    high: int
    names: str = ""


CRON_FIELDS = {
    "minute": _Field(0, 59),
    "hour": _Field(0, 23),
    "daymonth": _Field(1, 31),
    "month": _Field(1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    "dayweek": _Field(0, 7, "sun mon tue wed thu fri sat"),
}
_ITEM = re.compile(r"(?:\*|(\w+)(?:-(\w+))?|(\w*)~(\w*))(?:/(\d+))?|random:(\d+):(\d+)", re.ASCII)
_SPECIAL = re.compile(r"@(?:reboot|yearly|annually|monthly|weekly|daily|midnight|hourly|every_minute|every_second|\d+)")


def cron_fault(key: str, value: Any) -> str | None:
    """It passes what any common cron takes, such as cronie's `~`, since the minion's own is not known."""
    field, text = CRON_FIELDS[key], str(value).strip().lower()
    if value is False or text == "random":
        return None
    for item in text.split(","):
        if not (found := _ITEM.fullmatch(item)):
            return f"'{key}' must be a cron field such as 5, 1-5 or */10, not {value!r}"
        if found[5] and not int(found[5]):
            return f"'{key}' cannot have a step of 0"
        for end in filter(None, found.group(1, 2, 3, 4, 6, 7)):
            if not (field.low <= int(end) <= field.high if end.isdigit() else end[:3] in field.names.split()):
                names = f", or a name such as {field.names[:3]}" if field.names else ""
                return f"'{key}' must be from {field.low} to {field.high}{names}, not {end}"
    return None


def special_fault(word: str) -> str | None:
    # The state writes the word as it is, so five fields work too.
    if len(fields := word.split()) == len(CRON_FIELDS):
        return next(filter(None, map(cron_fault, CRON_FIELDS, fields)), None)
    return None if _SPECIAL.fullmatch(word.strip()) else f"'special' must be a word such as @daily, not {word!r}"


def job_fault(name: str, given: Any, grains: Mapping[str, Any], pillar: Mapping[str, Any]) -> str | None:
    """Why the scheduler would refuse an entry."""
    try:
        if name in SETTINGS:
            parse_setting(name, given)
        elif not name.startswith("__"):
            parse_job(name, given, named(grains.get("whens")) | named(pillar.get("whens", None)))
    except ArgumentError as error:
        return error.message
    return None


def ignored_job(name: str, why: str) -> str:
    return f"The scheduler would ignore '{name}': {why}"
