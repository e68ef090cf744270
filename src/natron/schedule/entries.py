"""A schedule's entries as checked values. Its settings and its jobs are different types."""

from __future__ import annotations

import datetime
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from natron.errors import ArgumentError, did_you_mean
from natron.schedule.times import Cron, Every, Moments, Phrase, Phrases, Trigger, Window, exact_time

T = TypeVar("T")

SETTINGS = ("enabled", "splay", "skip_function", "skip_during_range")
"""Keys of `schedule` that apply to every job, and are never jobs."""
UNITS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86400}
TRIGGERS = (*UNITS, "cron", "when", "once")
ALIASES = {"job_args": "args", "job_kwargs": "kwargs", "func": "function", "fun": "function"}
KEYS = (
    *TRIGGERS,
    *SETTINGS,
    *("function", "args", "kwargs", "name", "once_fmt", "range", "after", "until", "run_after_skip_range"),
    *("run_on_start", "maxrunning", "jid_include", "return_job", "returner", "return_config", "return_kwargs"),
    *("metadata", "skip_explicit", "run_explicit"),
)
_LONGEST = 100 * 365 * 86400


@dataclass(frozen=True)
class Settings:
    enabled: bool = True
    splay: tuple[float, float] | None = None
    skip_function: str | None = None
    skip_during_range: Window | None = None


@dataclass(frozen=True)
class ScheduledJob:
    name: str
    function: str
    args: list[Any]
    kwargs: dict[str, Any]
    trigger: Trigger
    own: Settings
    range: Window | None
    invert_range: bool
    after: Phrase | None
    until: Phrase | None
    run_after_skip_range: bool
    run_on_start: bool
    maxrunning: int
    return_job: bool
    returner: str
    metadata: dict[str, Any]
    skipped_times: Moments
    extra_times: Moments

    @property
    def interval(self) -> float | None:
        return self.trigger.seconds if isinstance(self.trigger, Every) else None

    def ruled_out(self, settings: Settings, due: float, now: float) -> str | None:
        """Why the job may not run now, if its own entry or the schedule's settings say so."""
        today = datetime.date.fromtimestamp(now)
        if not settings.enabled:
            return "The schedule is disabled"
        if not self.own.enabled:
            return "The job is disabled"
        if any(abs(due - skipped) < 1 for skipped in self.skipped_times.times):
            return "This run was skipped or postponed by request"
        if self.after and now < self.after.on(today):
            return f"It is not yet after {self.after.text}"
        if self.until and now >= self.until.on(today):
            return f"It ran only until {self.until.text}"
        if self.range and self.range.holds(now) == self.invert_range:
            side = "inside its inverted" if self.invert_range else "outside its"
            return f"It is {side} range, {self.range.start.text} to {self.range.end.text}"
        return None


def normal_form(name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """A job as `schedule.list` shows it. Keys that begin with `_` are the notes of Salt's scheduler."""
    own = {ALIASES.get(key, key): value for key, value in given.items() if not str(key).startswith("_")}
    defaults = {"maxrunning": 1, "enabled": True, "jid_include": True}
    return defaults | {key: value for key, value in own.items() if value is not None} | {"name": name}


def unknown_key(given: Mapping[str, Any]) -> str | None:
    for key in given:
        if key not in KEYS:
            return ". ".join(filter(None, (f"'{key}' is not an option of a job", did_you_mean(str(key), KEYS))))
    return None


def parse_setting(key: str, value: Any) -> Any:
    parsers: dict[str, Callable[[Any], Any]] = {
        "enabled": _truth,
        "splay": _splay,
        "skip_function": _function,
        "skip_during_range": Window.parse,
    }
    return _read({key: value}, key, parsers[key], getattr(Settings, key))


def parse_job(name: str, given: Any, whens: Mapping[str, Any] | None = None) -> ScheduledJob:
    """`whens` gives times their names. A fault is an `ArgumentError` of one line."""
    if not isinstance(given, Mapping):
        raise ArgumentError(f"A job must be a mapping with a function and a time, not {_described(given)}")
    entry = normal_form(name, given)
    if "function" not in entry:
        raise ArgumentError(unknown_key(entry) or "It names no function")
    metadata: dict[str, Any] = _read(entry, "metadata", _mapping, {})
    for_returners = {
        "ret_config": _read(entry, "return_config", str, None),
        "ret_kwargs": _read(entry, "return_kwargs", _mapping, None),
    }
    trigger, job_range = _trigger(entry, whens or {}), _read(entry, "range", Window.parse, None)
    return ScheduledJob(
        name=name,
        function=_read(entry, "function", _function, ""),
        args=_read(entry, "args", _listed, []),
        kwargs=_read(entry, "kwargs", _mapping, {}),
        trigger=trigger,
        own=Settings(**{key: parse_setting(key, entry.get(key)) for key in SETTINGS}),
        range=job_range,
        invert_range=bool(job_range) and _read(entry["range"], "invert", _truth, False),
        after=_read(entry, "after", Phrase.parse, None),
        until=_read(entry, "until", Phrase.parse, None),
        run_after_skip_range=_read(entry, "run_after_skip_range", _truth, False),
        run_on_start=_read(entry, "run_on_start", _truth, isinstance(trigger, Every)),
        maxrunning=_read(entry, "maxrunning", _count, 1),
        return_job=_read(entry, "return_job", _truth, True),
        returner=",".join(map(str, _read(entry, "returner", _listed, []))),
        metadata=metadata | {key: value for key, value in for_returners.items() if value} | {"schedule": name},
        skipped_times=_read(entry, "skip_explicit", _explicit, Moments(())),
        extra_times=_read(entry, "run_explicit", _explicit, Moments(())),
    )


def _trigger(entry: dict[str, Any], whens: Mapping[str, Any]) -> Trigger:
    given = [key for key in TRIGGERS if key in entry]
    kinds = {"interval" if key in UNITS else key for key in given}
    if len(kinds) > 1:
        raise ArgumentError(f"It has more than one kind of time: {', '.join(given)}")
    if "interval" in kinds:
        seconds = sum(_read(entry, unit, _amount, 0.0) * size for unit, size in UNITS.items())
        if not 1 <= seconds <= _LONGEST:
            raise ArgumentError("Its interval must be from one second to a hundred years")
        return Every(seconds)
    if "cron" in kinds:
        return _read(entry, "cron", Cron.parse, Cron(""))
    if "once" in kinds:
        return Moments((_read(entry, "once", lambda text: exact_time(text, entry.get("once_fmt")), 0.0),))
    if "when" in kinds:
        named = [whens.get(each, each) if isinstance(each, str) else each for each in _listed(entry["when"])]
        return Phrases(tuple(_read({"when": each or ""}, "when", Phrase.parse, Phrase("")) for each in named))
    if not (entry.get("run_on_start") or entry.get("run_explicit")):
        raise ArgumentError(unknown_key(entry) or f"It has no time. Give one of {', '.join(TRIGGERS)}")
    return Moments(())


def _read(entry: Mapping[str, Any], key: str, parse: Callable[[Any], T], default: T) -> T:
    try:
        return default if entry.get(key) is None else parse(entry[key])
    except ValueError as error:
        raise ArgumentError(f"Bad '{key}': {error}") from None


def _described(value: Any) -> str:
    return repr(value) if isinstance(value, str | int | float | None) else f"a {type(value).__name__}"


def _truth(value: Any) -> bool:
    if (word := str(value).lower()) not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError(f"{_described(value)} is neither True nor False")
    return word in ("true", "yes", "on", "1")


def _amount(value: Any) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not 0 <= number <= _LONGEST:
        raise ValueError(f"{_described(value)} is not a number from 0 to {_LONGEST}")
    return number


def _count(value: Any) -> int:
    if (number := int(_amount(value))) < 1:
        raise ValueError("it must be at least 1")
    return number


def _function(value: Any) -> str:
    if not isinstance(value, str) or "." not in value:
        raise ValueError(f"{_described(value)} is not a name such as state.apply")
    return value.strip()


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _mapping(value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError("it must be a mapping")
    return {str(key): item for key, item in value.items()}


def _splay(value: Any) -> tuple[float, float]:
    if not isinstance(value, Mapping):
        return 0, _amount(value)
    least, most = _amount(value.get("start", 0)), _amount(value.get("end"))
    if most < least:
        raise ValueError("its end is before its start")
    return least, most


def _explicit(value: Any) -> Moments:
    items = (each if isinstance(each, Mapping) else {"time": each} for each in _listed(value))
    return Moments(tuple(exact_time(item.get("time"), item.get("time_fmt")) for item in items))
