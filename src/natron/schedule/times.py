"""The ways in which a schedule names times. All are local, and all results are seconds since the epoch."""

from __future__ import annotations

import datetime
import time
from typing import Any, NamedTuple, Protocol

ISO_FORMAT = "%Y-%m-%dT%H:%M:%S"
_CRON_WORDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


class Trigger(Protocol):
    def after(self, moment: float) -> float | None:
        """The first time past `moment`, if there is one."""


class Every(NamedTuple):
    seconds: float

    def after(self, moment: float) -> float:
        return moment + self.seconds


class Cron(NamedTuple):
    expression: str

    @classmethod
    def parse(cls, given: Any) -> Cron:
        from cronsim import CronSimError

        fields = _CRON_WORDS.get(str(given).strip(), str(given)).split()
        cron = cls(" ".join(fields[5:] + fields[:5]))  # Salt takes seconds last, and cronsim first.
        try:
            cron.after(0)
        except CronSimError as error:
            raise ValueError(f"{given!r} is not a cron expression ({error})") from None
        return cron

    def after(self, moment: float) -> float | None:
        from cronsim import CronSim
        from dateutil.tz import tzlocal

        following = next(CronSim(self.expression, datetime.datetime.fromtimestamp(moment, tzlocal())), None)
        return following.timestamp() if following else None


class Moments(NamedTuple):
    times: tuple[float, ...]

    def after(self, moment: float) -> float | None:
        return min((each for each in self.times if each > moment), default=None)


class Phrase(NamedTuple):
    """A time as people write it. What it leaves out recurs: `5pm` is daily, and `Monday 5pm` weekly."""

    text: str

    @classmethod
    def parse(cls, given: Any) -> Phrase:
        if isinstance(given, int | float):
            raise ValueError(f"{given} is a number, not a time (YAML reads 17:00 as one, unless it is quoted)")
        phrase = cls(str(given))
        try:
            phrase.on(datetime.date(2000, 1, 1))
        except (ValueError, OverflowError):
            raise ValueError(f"{given!r} is not a date or time") from None
        return phrase

    @property
    def recurs(self) -> bool:
        return self.on(datetime.date(2000, 1, 1)) != self.on(datetime.date(2004, 3, 3))

    def on(self, day: datetime.date) -> float:
        from dateutil.parser import parse

        return parse(self.text, default=datetime.datetime.combine(day, datetime.time()), tzinfos=_zone).timestamp()

    def after(self, moment: float) -> float | None:
        today = datetime.date.fromtimestamp(moment)
        next_month = (today.replace(day=28) + datetime.timedelta(4)).replace(day=1)
        new_years = (datetime.date(today.year + ahead, 1, 1) for ahead in range(1, 5))
        for day in (today, today + datetime.timedelta(1), next_month, *new_years):
            try:
                if (found := self.on(day)) > moment:
                    return found
            except ValueError:  # This month or year has no such day.
                continue
        return None


class Phrases(NamedTuple):
    phrases: tuple[Phrase, ...]

    def after(self, moment: float) -> float | None:
        return min(filter(None, (phrase.after(moment) for phrase in self.phrases)), default=None)


class Window(NamedTuple):
    """From `start` to `end`. One that recurs may cross midnight or a weekend."""

    start: Phrase
    end: Phrase

    @classmethod
    def parse(cls, given: Any) -> Window:
        if not isinstance(given, dict) or not {"start", "end"} <= given.keys():
            raise ValueError("it must be a mapping with start and end")
        window, today = cls(Phrase.parse(given["start"]), Phrase.parse(given["end"])), datetime.date(2000, 1, 1)
        if not (window.start.recurs or window.end.recurs) and window.end.on(today) <= window.start.on(today):
            raise ValueError("its end is not after its start")
        return window

    def holds(self, moment: float) -> bool:
        opens, closes = self.start.after(moment), self.end.after(moment)
        if closes is None:
            return False
        if self.start.recurs and not self.end.recurs:
            return self.start.on(datetime.date.fromtimestamp(moment)) <= moment
        if self.end.recurs and not self.start.recurs:
            return opens is None and moment < self.end.on(datetime.date.fromtimestamp(moment))
        return opens is None or closes < opens


def _zone(name: str | None, offset: int | None) -> Any:
    """None means local time. Left to itself, dateutil would take an unknown zone for that too."""
    if name and offset is None and name not in time.tzname:
        raise ValueError(f"unknown time zone {name}")
    return None if offset is None else datetime.timezone(datetime.timedelta(seconds=offset))


def exact_time(given: Any, time_format: Any = None) -> float:
    time_format = str(time_format or ISO_FORMAT)
    try:
        return datetime.datetime.strptime(str(given), time_format).timestamp()
    except ValueError:
        raise ValueError(f"{given!r} does not have the form {time_format}") from None


def shown(moment: float, time_format: str = ISO_FORMAT) -> str:
    return datetime.datetime.fromtimestamp(moment).strftime(time_format)
