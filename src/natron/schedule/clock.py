"""Fires a timetable's jobs, and records each firing or skip. With no job it does not wake."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import logging
import random
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, NamedTuple, Protocol

from natron.config import Paths
from natron.errors import NatronError
from natron.schedule.entries import ScheduledJob
from natron.schedule.record import Firing, Record
from natron.schedule.timetable import Timetable

log = logging.getLogger(__name__)

GRACE = 120.0
"""A job set for a time of day is not started later than this. One with an interval is, however late."""
_ON_START = "It runs on start"
_REQUESTED = "It was set for this time"
_STARTED_TOGETHER = 60.0
_LONGEST_SLEEP = 60.0
"""Sleep does not follow the wall clock, which may be set, or run on while the machine is suspended."""


class Daemon(Protocol):
    """What a clock needs of its minion or master."""

    def launch(self, job: ScheduledJob) -> tuple[str, Awaitable[str]]:
        """Start a job. Give its id, and how it will have ended."""

    def running(self, name: str) -> int: ...

    async def claim(self, series: str, due: float, gap: float) -> float | None:
        """Take a firing, or give the time of the one, less than `gap` before it, that another daemon has taken."""

    def spawn(self, work: Coroutine[Any, Any, None]) -> object: ...


@dataclasses.dataclass
class _Timer:
    job: ScheduledJob
    due: float | None = None
    delay: float = 0
    """The splay of this firing."""
    is_first: bool = False
    extra: tuple[float, str] | None = None
    """A firing outside the job's rhythm, with its reason."""

    @property
    def next_firing(self) -> float | None:
        return min(filter(None, (self.due and self.due + self.delay, self.extra and self.extra[0])), default=None)


class _Occasion(NamedTuple):
    series: str
    due: float
    splayed: float
    reason: str
    gap: float = 0


class Clock:
    def __init__(self, paths: Paths, daemon: Daemon, now: Callable[[], float] = time.time) -> None:
        self._daemon = daemon
        self._now = now
        self._record = Record(paths)
        self._table: Timetable | None = None
        self._timers: dict[str, _Timer] = {}
        self._reported: set[str] = set()
        self._changed = asyncio.Event()
        self._last_tick = float("inf")  # The clock may have been set back while no daemon ran.

    def follow(self, table: Timetable) -> None:
        """Take up a new timetable. Jobs keep their rhythm, and a fault is logged once for as long as it lasts."""
        for level, messages in ((logging.ERROR, table.faults), (logging.WARNING, table.warnings)):
            for message in messages:
                if message not in self._reported:
                    log.log(level, "%s", message)
        self._reported = {*table.faults, *table.warnings}
        is_starting, self._table = self._table is None, table
        if is_starting:
            self._record.prune(table.entries)
        before, self._timers = self._timers, {}
        for name, job in table.jobs.items():
            self._timers[name] = self._timer(job, before.get(name), is_starting)
            if is_starting and not self._daemon.running(name):
                self._record.interrupt(name)
        self._changed.set()

    async def run(self) -> None:
        while True:
            self._changed.clear()
            await self.tick()
            soonest = min(filter(None, (timer.next_firing for timer in self._timers.values())), default=None)
            sleep = min(soonest - self._now(), _LONGEST_SLEEP) if soonest else _LONGEST_SLEEP
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(sleep if self._timers else None):
                    await self._changed.wait()

    async def tick(self) -> None:
        """Fire or skip whatever is due."""
        was_set_back, self._last_tick = self._now() < self._last_tick, self._now()
        for timer in list(self._timers.values()):
            try:
                if was_set_back:
                    self._wind_back(timer)
                await self._tick(timer)
            except (ValueError, OverflowError) as error:  # Such as `until: Feb 29`, in another year.
                self._skip(timer.job, f"One of its times cannot be worked out: {error}")

    def next_firing(self, name: str) -> float | None:
        return self._timers[name].next_firing if name in self._timers else None

    def fire(self, job: ScheduledJob, reason: str) -> str | None:
        """Start a job now, unless too many copies are running. Give its id."""
        if self._daemon.running(job.name) >= job.maxrunning:
            self._skip(job, f"It is still running, and maxrunning is {job.maxrunning}")
            return None
        jid, ending = self._daemon.launch(job)
        self._note(job.name, Firing(self._now(), "running", reason, jid))
        self._daemon.spawn(self.note_ending(job.name, jid, ending))
        return jid

    async def note_ending(self, name: str, jid: str, ending: Awaitable[str]) -> None:
        result, page = await ending, self._record.read(name)
        for firing in page.firings:
            if firing.jid == jid:
                firing.result = result
        self._record.write(page)

    def _wind_back(self, timer: _Timer) -> None:
        """Take up again the times that a clock which was ahead has passed over. None that fired does so twice."""
        job, now = timer.job, self._now()
        fired = [firing.time for firing in self._record.read(job.name).firings if firing.jid and firing.time > now]
        latest = GRACE + self._splay_range(job)[1]

        def first_unfired(after: Callable[[float], float | None]) -> float | None:
            moment = after(now)
            while moment and any(0 <= each - moment <= latest for each in fired):
                moment = after(moment)
            return moment

        if not job.interval and (due := first_unfired(job.trigger.after)) and due < (timer.due or float("inf")):
            self._set(timer, due)
        if (moment := first_unfired(job.extra_times.after)) and (not timer.extra or moment < timer.extra[0]):
            timer.extra = moment, _REQUESTED

    async def _tick(self, timer: _Timer) -> None:
        job, now = timer.job, self._now()
        if timer.extra and timer.extra[0] <= now:
            (moment, reason), timer.extra = timer.extra, _requested(job, now)
            await self._consider(timer, _Occasion(f"extra/{job.name}", moment, moment, reason))
        if timer.due and job.interval and timer.due > now + job.interval + GRACE:  # The clock was set back.
            self._set(timer, now + job.interval)
        if (due := timer.due) and (splayed := due + timer.delay) <= now:
            is_missed = not job.interval and now > splayed + GRACE
            following = job.trigger.after(due)
            if following and following <= now:
                following, due = job.trigger.after(now), now if job.interval else due
            occasion = _Occasion(f"due/{job.name}", due, splayed, "It was due", job.interval or 0)
            if timer.is_first:
                occasion = occasion._replace(reason=_ON_START, gap=min(occasion.gap, _STARTED_TOGETHER))
            self._set(timer, following)
            timer.is_first = False
            if is_missed:
                self._skip(job, "It was missed: the daemon was not running, or the clock jumped")
            else:
                await self._consider(timer, occasion)

    def _timer(self, job: ScheduledJob, before: _Timer | None, is_starting: bool) -> _Timer:
        timer, now = before or _Timer(job), self._now()
        old, timer.job = timer.job, job
        if not before or old.extra_times != job.extra_times:
            timer.extra = _requested(job, now)
        if not before and job.run_on_start and not job.interval:
            timer.extra = now + self._splay(job), _ON_START
        if not before and job.run_on_start and job.interval:
            timer.is_first = True
            self._set(timer, now)
        elif before and old.trigger == job.trigger:
            if not self._splays_alike(timer):
                self._set(timer, timer.due)
        elif is_starting and (page := self._record.read(job.name)).trigger == repr(job.trigger):
            self._set(timer, page.due)
        else:
            self._set(timer, job.trigger.after(now))
            if timer.next_firing is None:
                self._skip(job, "Its time had passed when it was added")
        return timer

    def _splay_range(self, job: ScheduledJob) -> tuple[float, float]:
        assert self._table
        return job.own.splay or self._table.settings.splay or (0, 0)

    def _splay(self, job: ScheduledJob) -> float:
        return random.uniform(*self._splay_range(job))

    def _splays_alike(self, timer: _Timer) -> bool:
        least, most = self._splay_range(timer.job)
        return least <= timer.delay <= most and (timer.delay > 0) == (most > 0)

    def _set(self, timer: _Timer, due: float | None) -> None:
        timer.due, timer.delay = due, self._splay(timer.job)
        page = self._record.read(timer.job.name)
        page.trigger, page.due = repr(timer.job.trigger), due
        self._record.write(page)

    async def _consider(self, timer: _Timer, occasion: _Occasion) -> None:
        assert self._table
        series, due, splayed, reason, gap = occasion
        job, settings, now = timer.job, self._table.settings, self._now()
        if job.name in self._table.held:
            return self._skip(job, "It is held until 'handover: true', since Salt may be running it")
        # A skip is asked for by the time that `show_next_fire_time` gave, or by the time in the entry.
        if objection := job.ruled_out(settings, due, now) or job.ruled_out(settings, splayed, now):
            return self._skip(job, objection)
        window = job.own.skip_during_range or settings.skip_during_range
        if window and window.holds(now):
            self._skip(job, f"It is inside skip_during_range, {window.start.text} to {window.end.text}")
            if job.run_after_skip_range and (end := window.end.after(now)):
                timer.extra = end, "Its skip_during_range has ended"
            if not (stand_in := job.own.skip_function or settings.skip_function):
                return None
            job, reason = dataclasses.replace(job, function=stand_in, args=[], kwargs={}), "It is the skip_function"
        try:
            taken = await self._daemon.claim(series, due, gap)
        except NatronError as error:
            return self._skip(job, error.message)
        if taken is None:
            self.fire(job, reason)
            return None
        if gap and job.interval:  # Fall in with the other's rhythm.
            self._set(timer, taken + job.interval)
        return self._skip(job, "Another master ran it")

    def _skip(self, job: ScheduledJob, reason: str) -> None:
        log.debug("The scheduled job %s is skipped: %s", job.name, reason)
        self._note(job.name, Firing(self._now(), "skipped", reason))

    def _note(self, name: str, firing: Firing) -> None:
        page = self._record.read(name)
        page.add(firing)
        self._record.write(page)


def _requested(job: ScheduledJob, now: float) -> tuple[float, str] | None:
    return (moment, _REQUESTED) if (moment := job.extra_times.after(now)) else None
