"""Day-to-day commands, on a real master with two minions."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.fleet import RunningFleet
from tests.support.master import NATRON, PATIENCE, until

SETTINGS = {"file_recv": True, "peer": {"web1": ["test.*"]}, "peer_run": {"web1": ["manage.up", "test.sleep"]}}
MINE = {
    "site": {"mine_function": "grains.get", "key": "site"},
    "token": [{"mine_function": "test.echo"}, "private", {"allow_tgt": "web1"}],
}


@pytest.fixture(scope="module")
def fleet():
    with tempfile.TemporaryDirectory() as root, RunningFleet(Path(root), **SETTINGS) as fleet:
        fleet.write("pillar/top.sls", "base: {'web*': [own]}")
        fleet.write("pillar/own.sls", "who: {{ grains.id }}")
        fleet.add("web1", grains={"site": "east"}, mine_functions=MINE)
        fleet.add("web2", grains={"site": "west"}, mine_functions=MINE)
        fleet.minion("gone").enrol()
        yield fleet


def run(fleet, function, /, *args, **kwargs):
    value, retcode, *_ = fleet.fleet.request("runner.run", fun=function, args=args, kwargs=kwargs)
    assert not retcode, value
    return value


def test_job_flags(fleet):
    assert fleet.cli("exec", "web*", "--preview-target").stdout == "- web1\n- web2\n"
    assert len(json.loads(fleet.cli("exec", "*", "test.ping", "--subset=1", "--static", "--out=json").stdout)) == 1
    assert fleet.cli("exec", "web*", "test.ping", "--batch-size=50%").stdout.count("Executing run on") == 2
    done = fleet.cli("exec", "*", "test.ping", "--summary", "--timeout=600")
    assert done.returncode == 1
    assert "[Not connected]" in done.stdout
    assert "# of minions returned: 2\n# of minions that did not return: 1" in done.stdout


def test_a_running_job_is_found_listed_and_killed(fleet):
    started = fleet.cli("exec", "web*", "cmd.run", "sleep 600", "--async", "--metadata={ticket: 42}")
    [jid] = re.findall(r"\d{20}", started.stdout)
    until(lambda: len(run(fleet, "jobs.active").get(jid, {}).get("Running", ())) == 2)
    assert fleet.call("web1", "saltutil.find_job", jid)["arg"] == ["sleep 600"]
    assert list(run(fleet, "jobs.list_jobs", search_metadata={"ticket": 42})) == [jid]
    assert run(fleet, "jobs.lookup_jid", jid, missing=True)["web1"] == "Minion did not return"
    assert list(run(fleet, "jobs.kill", jid)) == ["web1", "web2"]
    until(lambda: run(fleet, "jobs.list_job", jid)["States"] == {"web1": "killed", "web2": "killed"})
    assert run(fleet, "jobs.exit_success", jid) == {"web1": False, "web2": False}
    assert list(run(fleet, "jobs.last_run", function="cmd.*")) == [jid]
    assert run(fleet, "jobs.list_jobs", start_time="2999-01-01") == run(fleet, "jobs.active") == {}


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (["manage.status"], {"up": ["web1", "web2"], "down": ["gone"]}),
        (["manage.not_alived"], ["gone"]),
        (["cache.pillar", "web1"], {"web1": {"who": "web1"}}),
        (["pillar.show_pillar", "web9"], {"who": "web9"}),
        (["pillar.clear_pillar_cache"], {}),
        (["pillar.show_top", "web1"], {"base": {"web*": ["own"]}}),
        (["fileserver.envs"], ["base"]),
        (["config.get", "peer:web1"], ["test.*"]),
        (["salt.execute", "*", "test.ping"], {"web1": True, "web2": True, "gone": False}),
        (["salt.cmd", "test.echo", "hi"], "hi"),
        (["survey.hash", "web*", "test.ping"], [{"pool": ["web1", "web2"], "result": "True"}]),
        (
            ["survey.diff", "web*", "grains.get", "site"],
            [{"pool": ["web1"], "result": "east"}, {"pool": ["web2"], "diff": "@@ -1 +1 @@\n-east\n+west"}],
        ),
    ],
)
def test_runners(fleet, call, expected):
    assert run(fleet, *call) == expected


def test_the_mine_fills_itself_and_keeps_to_allow_tgt(fleet):
    until(lambda: run(fleet, "mine.get", "*", "site") == {"web1": "east", "web2": "west"})
    assert fleet.call("web1", "mine.get", "web2", "token") == {"web2": "private"}
    assert fleet.call("web2", "mine.get", "*", ["site", "token"]) == {"site": {"web1": "east", "web2": "west"}}
    assert run(fleet, "cache.clear_mine", "web2")
    fleet.call("web1", "mine.delete", "site")
    assert run(fleet, "mine.get", "*", "site") == {}
    run(fleet, "mine.update", "web1")
    assert run(fleet, "cache.mine", "web*") == {"web1": {"site": "east", "token": "private"}, "web2": {}}


def test_peers_publish_what_they_are_granted(fleet):
    assert fleet.call("web1", "publish.publish", "web2", "test.echo", "hi", timeout=PATIENCE) == {"web2": "hi"}
    assert fleet.call("web1", "publish.runner", "manage.up") == ["web1", "web2"]
    assert "may not run test.ping" in fleet.run("web2", "publish.publish", "web1", "test.ping").value
    assert fleet.run("web1", "publish.runner", "manage.down").state == "failed"
    late = fleet.run("web1", "publish.runner", "test.sleep", [2], 0.05)
    assert "did not end within 0.05 seconds" in late.value


def test_a_pushed_file_lands_under_its_minions_name(fleet, tmp_path):
    (source := tmp_path / "report").write_text("figures")
    assert fleet.call("web1", "cp.push", str(source), upload_path="/report") is True
    assert Path(fleet.paths.cache, "minions/web1/files/report").read_text() == "figures"


def test_state_event_prints_what_event_send_sent(fleet):
    after = fleet.fleet.request("events.cursor")
    assert fleet.daemons[0].call("event.send", "app/up", "{v: 1}", "with_grains=[site]").returncode == 0
    tag, data = fleet.cli("run", "state.event", "app/*", "count=1", f"after={after}").stdout.split("\t")
    assert (tag, json.loads(data)["id"]) == ("app/up", "web1")
    assert json.loads(data)["data"] == {"v": 1, "grains": {"site": "east"}}


def test_a_client_that_stops_reading_events_delays_nobody_and_misses_none(fleet):
    after, count = fleet.fleet.request("events.cursor"), 200
    argv = [NATRON, "run", "-c", fleet.root / "conf", "state.event", "big/*", f"count={count}", f"after={after}"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as reader:
        try:
            # Together these are more than the master lets pile up for one connection.
            for n in range(count):
                fleet.fleet.request("events.publish", tag=f"big/{n}", data={"padding": "x" * 400_000})
            assert fleet.call("web1", "test.ping") is True
            assert [line.partition(b"\t")[0].decode() for line in reader.stdout] == [f"big/{n}" for n in range(count)]
        finally:
            reader.kill()


def test_old_jobs_and_events_are_deleted(tmp_path):
    with RunningFleet(tmp_path, keep_jobs_seconds=1, keep_events_seconds=1) as master:
        run(master, "event.send", "old")
        assert len(list(master.fleet.stream("jobs.list"))) == 1
        until(lambda: not list(master.fleet.stream("jobs.list")))
        until(lambda: not list(master.fleet.events(["old"], after=0, follow=False)))


@pytest.mark.parametrize(
    "stop",
    [("saltutil.term_job",), ("saltutil.signal_job", 15), ("saltutil.term_all_jobs",), ("saltutil.kill_all_jobs",)],
)
def test_each_way_to_stop_a_job(fleet, stop):
    function, *args = stop
    jid = fleet.begin("web2", "test.sleep", 600)
    until(lambda: fleet.call("web2", "saltutil.find_job", jid).get("pid"))
    assert fleet.call("web2", function, *([] if "all" in function else [jid]), *args)
    assert fleet.stored(jid, "web2").state == "killed"


def test_a_minions_events_and_peers(fleet):
    after = fleet.fleet.request("events.cursor")
    assert all(fleet.call("web1", function, {"n": 1}, function) for function in ("event.fire", "event.fire_master"))
    events = list(fleet.fleet.events(["event.fire*"], after=after, timeout=0.2))
    assert [(event.tag, event.data["data"]["n"]) for event in events] == [("event.fire", 1), ("event.fire_master", 1)]
    assert fleet.call("web1", "publish.full_data", "web2", "test.echo", "hi") == {"web2": {"ret": "hi"}}
    assert fleet.call("web1", "saltutil.refresh_beacons") is fleet.call("web1", "saltutil.refresh_matchers") is True


def test_clearing_what_the_master_keeps(fleet):
    assert fleet.call("web2", "mine.valid").keys() == MINE.keys()
    for clear in (
        lambda: fleet.call("web2", "mine.flush"),
        lambda: run(fleet, "cache.clear_mine_func", "web2", clear_mine_func_flag="site"),
    ):
        fleet.call("web2", "mine.update")
        clear()
        assert run(fleet, "mine.get", "web2", "site") == {}
    fleet.call("web2", "mine.update")
    for clear, show in (("cache.clear_grains", "cache.grains"), ("cache.clear_pillar", "cache.pillar")):
        assert run(fleet, clear, "web2") and not run(fleet, show, "web2").get("web2")
    fleet.call("web2", "saltutil.refresh_grains")


def test_the_masters_own_answers(fleet):
    (fleet.root / "states/shown/empty").mkdir(parents=True)
    (fleet.root / "states/shown/link").symlink_to(fleet.write("states/shown/step.sls", "step: test.nop").name)
    assert {"shown", "shown/empty"} <= set(run(fleet, "fileserver.dir_list"))
    assert run(fleet, "fileserver.empty_dir_list") == ["shown/empty"]
    assert run(fleet, "fileserver.symlink_list") == {"shown/link": "step.sls"}
    assert not run(fleet, "fileserver.clear_file_list_cache") and "No locks" in run(fleet, "fileserver.clear_lock")
    assert run(fleet, "reactor.is_leader") is True and run(fleet, "test.stdout_print") == "bar"
    assert run(fleet, "manage.versions")["Up to date"].keys() == {"web1", "web2"}
    [shown] = run(fleet, "state.orch_show_sls", "shown.step").values()
    assert list(shown) == ["step"]
    for call in (("state.orchestrate_high", shown), ("state.orchestrate_single", "test.nop", "step")):
        [results] = run(fleet, *call)["data"].values()
        assert [result["result"] for result in results.values()] == [True]
    jid = fleet.run("web1", "test.echo", "last").jid
    assert run(fleet, "jobs.print_job", jid)[jid]["Result"]["web1"]["return"] == "last"
    assert [job["JID"] for job in run(fleet, "jobs.list_jobs_filter", 1)] == [jid]


def test_an_orchestration_waits_until_it_is_resumed(fleet):
    gate, made = fleet.root / "gate", fleet.root / "made"
    fleet.write("states/held.sls", f"'until [ -e {gate} ]; do sleep 0.05; done': cmd.run\n{made}: file.touch")
    jid = fleet.fleet.request("runner.start", fun="state.orchestrate", args=["held"], kwargs={})["jid"]
    run(fleet, "state.pause", jid, str(made))
    gate.touch()
    assert jid in run(fleet, "salt.cmd", "state.get_pauses") and not made.exists()
    run(fleet, "state.resume", jid)
    until(made.exists)
