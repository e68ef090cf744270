"""The clock, driven by hand through simulated time."""

import asyncio
import datetime
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.errors import ArgumentError
from natron.schedule.clock import Clock
from natron.schedule.entries import KEYS, parse_job
from natron.schedule.record import Record
from natron.schedule.times import Cron, Phrase, shown
from natron.schedule.timetable import Timetable

MONDAY = "2030-01-07"


def at(text):
    return datetime.datetime.fromisoformat(text if "-" in text else f"{MONDAY}T{text}").timestamp()


@pytest.fixture(autouse=True)
def _new_york():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        yield
    time.tzset()


class Simulation:
    def __init__(self, sandbox, schedule, start="09:00", pillar=None):
        self.opts = sandbox.context().opts
        self.now, self.fired, self.busy = at(start), [], 0
        self.clock = Clock(self.opts.paths, self, lambda: self.now)
        self.follow(schedule, pillar)

    def follow(self, schedule, pillar=None):
        self.clock.follow(Timetable(self.opts.copy(schedule=schedule), pillar or {}, {}))

    def run_until(self, end):
        while (due := self.clock.next_firing("job")) and due <= at(end):
            self.now = max(self.now, due)
            asyncio.run(self.clock.tick())
        self.now = at(end)
        return [shown(moment, "%a %H:%M") for moment, _ in self.fired]

    def skips(self):
        firings = Record(self.opts.paths).read("job").firings
        return [(each.reason, each.count) for each in firings if each.result == "skipped"]

    def launch(self, job):
        self.fired.append((self.now, job.function))
        return str(len(self.fired)), None

    def running(self, name):
        return self.busy

    async def claim(self, series, due, gap):
        return None

    def spawn(self, work):
        work.close()


def job(**options):
    return {"job": {"function": "test.ping", **options}}


@pytest.mark.parametrize(
    ("options", "end", "expected"),
    [
        ({"hours": 1, "minutes": "30"}, "12:00", ["Mon 09:00", "Mon 10:30", "Mon 12:00"]),
        ({"hours": 2, "run_on_start": False}, "12:00", ["Mon 11:00"]),
        ({"cron": "*/20 10 * * mon"}, "12:00", ["Mon 10:00", "Mon 10:20", "Mon 10:40"]),
        ({"cron": "@daily", "run_on_start": True}, "2030-01-08T12:00", ["Mon 09:00", "Tue 00:00"]),
        ({"when": "5pm"}, "2030-01-08T18:00", ["Mon 17:00", "Tue 17:00"]),
        ({"when": ["Monday 8am", "Wednesday 3:00pm"]}, "2030-01-15T00:00", ["Wed 15:00", "Mon 08:00"]),
        ({"when": "2030-01-07 20:00 UTC"}, "23:00", ["Mon 15:00"]),
        ({"hours": 1, "until": "Feb 29"}, "10:00", []),
        ({"when": "2030-01-09 10:00"}, "2031-02-01T00:00", ["Wed 10:00"]),
        ({"once": "08/01/2030 10", "once_fmt": "%d/%m/%Y %H"}, "2031-02-01T00:00", ["Tue 10:00"]),
        ({"hours": 1, "range": {"start": "10am", "end": "11:30"}}, "13:00", ["Mon 10:00", "Mon 11:00"]),
        ({"hours": 2, "range": {"start": "10am", "end": "2pm", "invert": True}}, "16:00", ["Mon 09:00", "Mon 15:00"]),
        ({"hours": 4, "range": {"start": "8pm", "end": "2am"}}, "2030-01-08T09:00", ["Mon 21:00", "Tue 01:00"]),
        ({"hours": 1, "after": "10:30", "until": f"{MONDAY} 12:30"}, "15:00", ["Mon 11:00", "Mon 12:00"]),
        (
            {"hours": 2, "skip_during_range": {"start": "10am", "end": "11:15"}, "run_after_skip_range": True},
            "13:00",
            ["Mon 09:00", "Mon 11:15", "Mon 13:00"],
        ),
        (
            {"cron": "0 * * * *", "skip_explicit": [f"{MONDAY}T10:00:00"], "run_explicit": [f"{MONDAY}T10:25:00"]},
            "11:00",
            ["Mon 10:25", "Mon 11:00"],
        ),
    ],
)
def test_when_a_job_fires(sandbox, options, end, expected):
    assert Simulation(sandbox, job(**options)).run_until(end) == expected


def test_splay_delays_each_firing_without_moving_the_rhythm(sandbox):
    simulation = Simulation(sandbox, {"splay": {"start": 60, "end": 600}, **job(hours=1)})
    simulation.run_until("20:30")
    delays = [moment - at("09:00") - 3600 * hour for hour, (moment, _) in enumerate(simulation.fired)]
    assert len(set(delays)) == 12 and all(60 <= delay <= 600 for delay in delays)


def test_each_skip_is_recorded_with_its_reason(sandbox):
    simulation = Simulation(sandbox, {"enabled": False, **job(hours=1)})
    simulation.run_until("11:30")
    simulation.follow(job(hours=1, enabled=False))
    simulation.run_until("12:30")
    simulation.follow(job(hours=1))
    simulation.busy = 1
    assert simulation.run_until("13:30") == []
    assert simulation.skips() == [
        ("The schedule is disabled", 3),
        ("The job is disabled", 1),
        ("It is still running, and maxrunning is 1", 1),
    ]


def test_a_skip_function_stands_in(sandbox):
    window = {"start": "8am", "end": "9:30"}
    simulation = Simulation(sandbox, {"skip_function": "test.true", "skip_during_range": window, **job(hours=1)})
    simulation.run_until("10:00")
    assert [function for _, function in simulation.fired] == ["test.true", "test.ping"]


def test_an_interval_keeps_its_rhythm_across_restarts_and_catches_up_once(sandbox):
    daily = job(days=1, run_on_start=False)
    Simulation(sandbox, daily)
    assert Simulation(sandbox, daily, "20:00").run_until("2030-01-08T12:00") == ["Tue 09:00"]
    assert Simulation(sandbox, daily, "2030-01-12T15:00").run_until("2030-01-13T16:00") == ["Sat 15:00", "Sun 15:00"]


def test_a_time_of_day_is_not_made_up_for_long_after(sandbox):
    Simulation(sandbox, job(cron="0 10 * * *"))
    assert Simulation(sandbox, job(cron="0 10 * * *"), "10:01").run_until("11:00") == ["Mon 10:01"]
    late = Simulation(sandbox, job(cron="0 10 * * *"), "2030-01-08T14:00")
    assert late.run_until("2030-01-09T11:00") == ["Wed 10:00"] and "missed" in late.skips()[0][0]


def test_a_job_that_runs_once_does_not_run_again_after_a_restart(sandbox):
    once = job(once=f"{MONDAY}T10:00:00")
    assert Simulation(sandbox, once).run_until("10:00") == ["Mon 10:00"]
    assert Simulation(sandbox, once, "10:00:01").run_until("12:00") == []


def test_a_clock_that_is_set_back_does_not_stall_an_interval(sandbox):
    simulation = Simulation(sandbox, job(hours=1))
    simulation.run_until("09:30")
    simulation.now = at("01:00")
    asyncio.run(simulation.clock.tick())
    assert simulation.run_until("02:00") == ["Mon 09:00", "Mon 02:00"]


def test_daylight_saving_neither_drops_nor_doubles_a_daily_job(sandbox):
    assert Simulation(sandbox, job(cron="30 2 * * *"), "2030-03-10T00:00").run_until("2030-03-10T12:00") == [
        "Sun 03:00"
    ]
    for options in ({"cron": "30 1 * * *"}, {"when": "1:30am"}):
        assert Simulation(sandbox, job(**options), "2030-11-03T00:00").run_until("2030-11-03T12:00") == ["Sun 01:30"]


def test_cron_takes_seconds_last():
    assert Cron.parse("5 10 * * * 30").after(at("09:00")) == at("10:05:30")


def test_the_pillar_may_name_times(sandbox):
    simulation = Simulation(sandbox, job(when="tea time"), pillar={"whens": {"tea time": "4pm"}})
    assert simulation.run_until("17:00") == ["Mon 16:00"]


def test_a_fault_is_logged_once_while_it_lasts_and_the_others_run(sandbox, caplog):
    pillar = {"schedule": {"broken": True}}
    simulation = Simulation(sandbox, job(hours=1), pillar=pillar)
    simulation.follow(job(hours=1), pillar)
    assert simulation.run_until("09:30") == ["Mon 09:00"]
    assert caplog.text.count("'broken' in the pillar is ignored") == 1


def test_the_pillars_jobs_are_held_until_the_handover(sandbox):
    (salt := sandbox.work / "salt").mkdir()
    sandbox.configure(inherit=str(salt))
    simulation = Simulation(sandbox, {}, pillar={"schedule": job(hours=1)})
    assert simulation.run_until("10:00") == [] and "handover" in simulation.skips()[0][0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seconds": "often"}, "Bad 'seconds': 'often' is not a number"),
        ({"seconds": 0}, "from one second"),
        ({"secnds": 5}, "Did you mean 'seconds'"),
        ({}, "It has no time"),
        ({"seconds": 5, "cron": "* * * * *"}, "more than one kind of time: seconds, cron"),
        ({"when": "not a date"}, "'not a date' is not a date or time"),
        ({"when": [None]}, "not a date or time"),
        ({"when": 1020}, "unless it is quoted"),
        ({"when": "5pm XYZ"}, "not a date or time"),
        ({"cron": "61 * * * *"}, "Bad minute"),
        ({"once": "tomorrow"}, "does not have the form"),
        ({"seconds": 5, "splay": {"start": 9, "end": 1}}, "end is before"),
        ({"seconds": 5, "range": {"start": "2030-02-01", "end": "2030-01-01"}}, "not after its start"),
        ({"seconds": 5, "kwargs": ["a"]}, "Bad 'kwargs'"),
    ],
)
def test_a_bad_entry_names_its_fault(options, message):
    with pytest.raises(ArgumentError, match=message):
        parse_job("job", job(**options)["job"])


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text("0123456789:-/* apmT", max_size=12)
VALUES = SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(st.sampled_from(["start", "end", "time"]), SCALARS)


@given(st.sampled_from(["seconds", "cron", "when", "once"]), VALUES, st.dictionaries(st.sampled_from(KEYS), VALUES))
def test_any_entry_is_a_job_with_a_future_or_one_line_of_fault(key, value, others):
    try:
        parsed = parse_job("job", {"function": "test.ping", key: value, **others})
    except ArgumentError as error:
        assert "\n" not in str(error)
    else:
        assert (parsed.trigger.after(at("09:00")) or float("inf")) > at("09:00")


@given(st.sampled_from(["5pm", "Friday 0:00", "Feb 29 6am", "Dec 31 23:59"]), st.integers(0, 4 * 365 * 86400))
def test_a_recurring_phrase_always_comes_again(text, offset):
    assert Phrase.parse(text).after(moment := at("09:00") + offset) > moment


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("options", [{"cron": "0 10 * * *"}, {"once": f"{MONDAY}T10:00:00"}, {"when": "10am"}])
def test_a_spell_under_a_clock_that_is_ahead_costs_no_later_firing(sandbox, options, restarts):
    simulation = Simulation(sandbox, job(**options))
    simulation.now = at("2031-02-01T15:00")
    asyncio.run(simulation.clock.tick())
    simulation.now = at("09:05")
    if restarts:
        simulation = Simulation(sandbox, job(**options), start="09:05")
    asyncio.run(simulation.clock.tick())
    assert simulation.run_until("12:00") == ["Mon 10:00"]


def test_a_time_that_has_fired_does_not_fire_again_when_the_clock_is_set_back(sandbox):
    simulation = Simulation(sandbox, job(cron="0 10 * * *"))
    simulation.run_until("10:01")
    asyncio.run(simulation.clock.tick())
    simulation.now = at("09:50")
    asyncio.run(simulation.clock.tick())
    assert simulation.run_until("12:00") == ["Mon 10:00"]
