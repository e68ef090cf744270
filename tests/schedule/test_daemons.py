import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from natron.master.schedule import _claim
from natron.schedule.record import Record
from natron.store import schema
from natron.store.engine import open_engine
from tests.support.fleet import RunningFleet
from tests.support.master import NATRON, PATIENCE, RunningMaster, until
from tests.support.postgres import running_postgres


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with RunningFleet(tmp_path_factory.mktemp("fleet"), peer={".*": ["schedule.add", "cmd.shell"]}) as fleet:
        yield fleet


@pytest.fixture
def fleet(shared):
    yield shared
    shared.remove_daemons()


@pytest.fixture(scope="module")
def postgres():
    with running_postgres() as server:
        yield server


def results(daemon, name):
    return [firing.result for firing in Record(daemon.paths).read(name).firings]


def test_jobs_from_every_source_run_and_outlast_a_cleaned_config_folder(fleet, tmp_path):
    fleet.write("pillar/top.sls", "base: {web1: [jobs]}")
    fleet.write("pillar/jobs.sls", "schedule: {enabled: true, broken: 3, pillar: {function: no.such, days: 1}}")
    fleet.write("states/boot.sls", f"{tmp_path}/booted: file.touch")
    minion = fleet.new_daemon(
        "web1",
        schedule={"config": {"function": "test.echo", "args": ["hi"], "days": 1, "metadata": {"team": "ops"}}},
        startup_states="sls",
        sls_list=["boot"],
        rawfile_json={"filename": str(tmp_path / "returns")},
    )
    (saved := minion.config_dir / "minion.d/_schedule.conf").parent.mkdir()
    saved.write_text("schedule: {imported: {function: test.ping, days: 1, return_job: false}}")
    cursor = fleet.fleet.request("events.cursor")
    minion.start()
    fleet.wait_up("web1")
    added = {"function": "test.true", "days": 1, "returner": "rawfile_json"}
    fleet.call("web1", "schedule.add", "added", **added)
    fleet.call("web1", "schedule.add", "brief", function="test.true", days=1, persist=False)

    def returned():
        events = fleet.fleet.events(["salt/job/*/ret/web1"], after=cursor, follow=False)
        return {event.data["schedule"]: event.data for event in events if "schedule" in event.data}

    until(lambda: len(returned()) == 4 and results(minion, "imported") == ["done"] and (tmp_path / "booted").exists())
    assert "imported" not in returned()
    assert (returned()["config"]["return"], returned()["config"]["metadata"]["team"]) == ("hi", "ops")
    assert fleet.call("web1", "schedule.job_status", "pillar")["_last_result"] == "failed"
    until(lambda: (tmp_path / "returns").exists() and '"schedule": "added"' in (tmp_path / "returns").read_text())
    fleet.call("web1", "saltutil.refresh_pillar")
    assert minion.log.count("broken") == 1

    saved.unlink()
    minion.stop()
    minion.start()
    fleet.wait_up("web1")
    assert set(fleet.call("web1", "schedule.list", return_yaml=False)) == {"config", "pillar", "imported", "added"}


def test_maxrunning_counts_a_job_that_an_earlier_daemon_started(fleet, tmp_path):
    wait = f"until test -e {tmp_path}/go; do sleep 0.1; done"
    minion = fleet.add("db1", schedule={"slow": {"function": "cmd.shell", "args": [wait], "days": 1}})
    until(lambda: any(job["pid"] for job in fleet.call("db1", "saltutil.is_running", "cmd.shell")))
    until(lambda: list(Path(minion.paths.state).glob("spool/*.started")))
    minion.stop()
    minion.start()
    fleet.wait_up("db1")
    assert "maxrunning" in fleet.run("db1", "schedule.run_job", "slow").value["comment"]
    (tmp_path / "go").touch()
    until(lambda: results(minion, "slow") == ["done", "skipped"])
    jid = fleet.call("db1", "schedule.run_job", "slow")["jid"]
    assert fleet.stored(jid, "db1").state == "done"
    assert fleet.call("db1", "schedule.show_next_fire_time", "slow")["next_fire_time"]

    fleet.add("db2")
    assert fleet.call("db1", "schedule.copy", "slow", "db2")["minions"] == ["db2"]
    assert fleet.call("db2", "schedule.delete", "slow")["changes"] == {"slow": "removed"}
    assert fleet.call("db1", "schedule.move", "slow", "db2")["minions"] == ["db2"]
    assert fleet.call("db1", "schedule.list", return_yaml=False) == {}
    assert fleet.call("db2", "schedule.list", return_yaml=False)["slow"]["args"] == [wait]


def test_devices_in_one_process_keep_their_own_schedules_beacons_and_returns(fleet, tmp_path):
    fleet.write("pillar/top.sls", "base: {'sw*': [device]}")
    fleet.write(
        "pillar/device.sls",
        """
        proxy: {proxytype: dummy}
        rawfile_json.filename: HOME/{{ grains.id }}
        schedule: {who: {function: test.echo, args: [{{ grains.id }}], days: 1, returner: rawfile_json}}
        beacons: {memusage: [percent: 0%, interval: 0.2]}
        """.replace("HOME", str(tmp_path)),
    )
    settings = {"root_dir": str(tmp_path), "master": "127.0.0.1", "master_port": fleet.port}
    (tmp_path / "proxy").write_text(json.dumps(settings))
    proxy = subprocess.Popen([NATRON, "proxy", "-c", tmp_path, "--proxyid=sw1", "--proxyid=sw2"])
    try:
        for name in ("sw1", "sw2"):
            until(lambda path=tmp_path / name: path.exists() and path.read_text().endswith("\n"))
            assert json.loads((tmp_path / name).read_text())["return"] == name
            until(lambda tag=f"salt/beacon/{name}/memusage/": list(fleet.fleet.events([tag], after=0, follow=False)))
        fleet.call("sw1", "schedule.disable")
        fleet.call("sw1", "beacons.disable")
        assert [fleet.call(name, "schedule.is_enabled") for name in ("sw1", "sw2")] == [False, True]
        assert [fleet.call(name, "beacons.status")["memusage"] for name in ("sw1", "sw2")] == ["disabled", "running"]
        proxy.terminate()
        assert proxy.wait(PATIENCE) == 0
    finally:
        proxy.kill()
        proxy.wait()


def test_a_bad_startup_states_stops_the_minion_with_its_cause(fleet):
    config = fleet.new_daemon("odd", startup_states="highsate").config_dir
    ended = subprocess.run([NATRON, "minion", "-c", config], capture_output=True, text=True, timeout=PATIENCE)
    assert ended.returncode and "must be highstate, sls or top" in ended.stderr and "Traceback" not in ended.stderr


@pytest.mark.system
def test_masters_that_share_a_store_run_each_firing_once(postgres, tmp_path):
    returns = tmp_path / "returns"
    tick = {"function": "test.arg", "args": [1], "maxrunning": 30}
    schedule = {"cron": {**tick, "cron": "* * * * * */2", "returner": "rawfile_json"}, "every": {**tick, "seconds": 2}}
    settings = {"store": postgres.url(postgres.new_database()), "schedule": schedule}
    settings["rawfile_json.filename"] = str(returns)
    with RunningMaster(tmp_path / "a", **settings) as a, RunningMaster(tmp_path / "b", id="b", **settings) as b:

        def firings(name):
            return [firing for master in (a, b) for firing in Record(master.paths).read(name).firings]

        for name in schedule:
            until(lambda name=name: sum(each.count for each in firings(name) if "Another" in each.reason) >= 1)
            until(lambda name=name: any(each.result == "done" for each in firings(name)))
        until(lambda: returns.exists() and returns.read_text().endswith("\n"))
        assert json.loads(returns.read_text().splitlines()[0])["schedule"] == "cron"
        assert set(json.loads(a.cli("run", "schedule.history", "--out=json").stdout)) == set(schedule)


@pytest.mark.system
@pytest.mark.parametrize(("gap", "dues"), [(0, [5000] * 6), (60_000, [100_000 + 1000 * n for n in range(6)])])
def test_of_claims_that_race_exactly_one_wins(postgres, gap, dues):
    engine = open_engine(postgres.url(postgres.new_database()))
    schema.metadata.create_all(engine)

    def claim(due):
        with engine.begin() as connection:
            return _claim(connection, "schedule/due/job", due, gap, 10**12)

    with ThreadPoolExecutor(len(dues)) as pool:
        assert list(pool.map(claim, dues)).count(None) == 1
    assert claim(max(dues) + 60_000) is None
    assert claim(10**15) is None and claim(max(dues) + 120_000) is None  # A wrong clock, and then a right one.
    engine.dispose()
