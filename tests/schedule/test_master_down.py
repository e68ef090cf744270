"""A minion that starts while its master is down."""

import contextlib

from natron.schedule.record import Record
from natron.wire.blocking import local_link
from tests.support.fleet import RunningFleet
from tests.support.master import until


def results(daemon):
    return [firing.result for firing in Record(daemon.paths).read("tick").firings]


def test_its_own_jobs_and_beacons_run_under_the_last_pillars_blackout(tmp_path):
    ticks, watched = tmp_path / "ticks", tmp_path / "watched"
    watched.mkdir()
    settings = {
        "schedule": {"tick": {"function": "file.touch", "args": [str(ticks)], "seconds": 1}},
        "beacons": {"inotify": [{"files": {str(watched): {}}}]},
        "startup_states": "sls",
        "sls_list": ["boot"],
        "grains": {"rack": 7},
        "start_event_grains": ["rack", "unset"],
    }
    with RunningFleet(tmp_path / "fleet") as fleet:

        def events(pattern):
            return [event.data for event in fleet.fleet.events([pattern], after=0, follow=False)]

        fleet.write("states/boot.sls", f"{tmp_path}/booted: {{file.managed: [contents_pillar: greeting]}}")
        fleet.write("pillar/top.sls", "base: {'*': [own]}")
        fleet.write("pillar/own.sls", "greeting: hello\nschedule:\n  broken: {seconds: soon}")
        fleet.stop()
        daemon = fleet.new_daemon("web1", **settings).start()
        until(ticks.exists)
        with contextlib.closing(local_link(daemon.paths.socket, "minion")) as control:
            until(lambda: control.request("beacons.faults") == {"inotify": None})
        (watched / "early").touch()
        fleet.start()
        until(lambda: events("salt/beacon/web1/inotify/*") and (tmp_path / "booted").exists())
        assert events("salt/minion/web1/start")[0]["grains"] == {"rack": 7}
        assert "own.sls:3) is ignored" in daemon.log

        fleet.write("pillar/own.sls", "minion_blackout: true")
        fleet.call("web1", "saltutil.refresh_pillar")
        fleet.stop()
        daemon.stop()
        ticks.unlink()
        before = len(results(daemon))
        daemon.start()
        until(lambda: "failed" in results(daemon)[before:])
        assert not ticks.exists()
