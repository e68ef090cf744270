"""When a commit, or its revert, is to happen."""

from __future__ import annotations

import datetime
import re
import time
from typing import Any, NamedTuple

from natron.sdk import ArgumentError

_UNITS = {"d": 86400, "h": 3600, "m": 60, "": 60, "s": 1}
_PART = r"(\d{1,6})\s*([dhms]|$)\s*"


class Timing(NamedTuple):
    commit_at: float | None = None
    revert_in: float | None = None
    """Seconds from the commit."""


def read_timing(commit_in: Any, commit_at: Any, revert_in: Any, revert_at: Any) -> Timing:
    if (commit_in and commit_at) or (revert_in and revert_at):
        raise ArgumentError("Give a time to commit or revert either as _in or as _at, not both")
    now = time.time()
    start = now + seconds_in(commit_in) if commit_in else moment(commit_at, now) if commit_at else None
    if revert_at:
        return Timing(start, moment(revert_at, start or now) - (start or now))
    return Timing(start, seconds_in(revert_in) if revert_in else None)


def seconds_in(span: Any) -> int:
    """A bare number is minutes."""
    text = str(span).strip().lower()
    seconds = sum(int(count) * _UNITS[unit] for count, unit in re.findall(_PART, text))
    if not seconds or not re.fullmatch(f"(?:{_PART})+", text):
        raise ArgumentError(f"'{span}' is not a length of time", hint="Write it as 5, 90s, 2m or 1h30m")
    return seconds


def moment(written: Any, after: float) -> float:
    """A time of day means its next occurrence, by the proxy's clock."""
    from dateutil import parser

    today = datetime.datetime.fromtimestamp(after).replace(hour=0, minute=0, second=0, microsecond=0)
    try:
        if isinstance(written, int | float):
            raise ValueError
        choices = [parser.parse(str(written), default=today + datetime.timedelta(days)) for days in (0, 1)]
    except (ValueError, OverflowError):
        raise ArgumentError(f"'{written}' is not a time", hint="Write it in quotes, as '13:20' or '1am'") from None
    for choice in choices:
        if choice.timestamp() > after:
            return choice.timestamp()
    raise ArgumentError(f"'{written}' is not after {shown(after)}")


def shown(when: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(when))
