import json
import socket

from tests.support.fleet import RunningFleet, RunningMinion
from tests.support.master import until


def test_a_pending_minion_says_so_once_and_joins_when_accepted(tmp_path):
    with RunningFleet(tmp_path, auto_accept=False) as fleet:
        minion = fleet.new_daemon("new").start()
        until(lambda: "natron key -a new" in minion.log)
        refused = minion.call("pillar.items")
        assert refused.returncode == 1
        assert "has not accepted this minion's key" in refused.stderr
        fleet.fleet.wheel("key.accept", "new")
        fleet.wait_up("new")
        assert minion.log.count("has not accepted") == 1

        fleet.fleet.wheel("key.delete", "new")
        until(lambda: fleet.fleet.wheel("key.list_all")["minions_pre"] == ["new"])
        assert "has not accepted" in minion.call("test.ping").stderr


def test_a_master_with_another_fingerprint_gets_nothing(fleet):
    minion = fleet.new_daemon("wary", master_finger="00:11").start()
    until(lambda: "master_finger is 00:11" in minion.log)
    assert "wary" not in json.dumps(fleet.fleet.wheel("key.list_all"))

    minion.stop()
    minion.configure(master_finger=minion.log.partition("fingerprint is ")[2].partition(",")[0])
    minion.start()
    fleet.wait_up("wary")


def test_a_replaced_master_is_not_trusted(fleet, tmp_path):
    minion = fleet.add("loyal")
    minion.stop()
    with RunningFleet(tmp_path) as impostor:
        minion.configure(master_port=impostor.port)
        minion.start()
        until(lambda: "does not belong to the authority" in minion.log)
        assert "does not belong to the authority" in minion.call("test.ping").stderr
        assert not any(impostor.fleet.wheel("key.list_all")[kind] for kind in ("minions", "minions_pre"))


def test_an_unreachable_master_is_named_and_the_next_one_is_used(fleet, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        dead = f"127.0.0.1:{unused.getsockname()[1]}"
        failed = RunningMinion(tmp_path, "lonely", 1, master=dead).call("test.ping")
        assert failed.returncode == 1
        assert f"Cannot reach the master at {dead}: Connection refused" in failed.stderr
        minion = fleet.add("second", master=[dead, "127.0.0.1"])
        assert minion.call("test.ping").returncode == 0


def test_a_failed_refresh_keeps_the_last_good_pillar_and_states_refuse_the_broken_one(fleet):
    top = fleet.write("pillar/top.sls", "base: {keeper: [data]}")
    fleet.write("pillar/data.sls", "colour: green")
    fleet.write("states/noop.sls", "noop: test.nop")
    fleet.add("keeper")
    fleet.write("pillar/data.sls", "colour: [green")
    refresh = fleet.run("keeper", "saltutil.refresh_pillar")
    assert refresh.state == "failed"
    assert "data.sls" in str(refresh.value)
    assert fleet.call("keeper", "pillar.get", "colour") == "green"
    assert fleet.run("keeper", "state.apply", "noop").state == "failed"
    top.unlink()


def test_a_blackout_holds_for_functions_that_the_daemon_answers_itself(fleet):
    fleet.add("dark")
    top = fleet.write("pillar/top.sls", "base: {dark: [blackout]}")
    fleet.write("pillar/blackout.sls", "minion_blackout: true")
    fleet.call("dark", "saltutil.refresh_pillar")
    assert "blackout" in fleet.run("dark", "test.ping").value
    assert "blackout" in fleet.run("dark", "cmd.run", "true").value
    top.unlink()
    fleet.call("dark", "saltutil.refresh_pillar")
    assert fleet.call("dark", "test.ping") is True


def test_a_users_module_replaces_a_function_that_the_daemon_answers_itself(fleet):
    fleet.add("custom")
    module = fleet.write("states/_modules/test.py", "def ping():\n    return 'pong'\n")
    fleet.call("custom", "saltutil.sync_modules")
    module.unlink()
    assert fleet.call("custom", "test.ping") == "pong"


def test_edited_grains_reach_jobs_and_targeting_with_no_restart(fleet):
    minion = fleet.add("edited", grains={"rack": 1})
    (minion.config_dir / "grains").write_text("role: cache\n")
    minion.configure(grains={"rack": 2})
    assert fleet.call("edited", "grains.item", "role", "rack") == {"role": "cache", "rack": 2}
    assert fleet.fleet.targets("role:cache", "grain") == {"edited": True}


def test_a_compound_command_gives_each_functions_answer(fleet):
    fleet.add("many")
    done = fleet.cli("exec", "--out=json", "many", "test.echo,test.arg", "hi", ",", "n=1")
    assert json.loads(done.stdout)["many"] == {"test.echo": "hi", "test.arg": {"args": [], "kwargs": {"n": 1}}}


def test_jobs_past_process_count_max_wait_their_turn(fleet, tmp_path):
    fleet.add("narrow", process_count_max=1)
    trace = tmp_path / "trace"
    jids = [fleet.begin("narrow", "cmd.run", f"echo in >> {trace}; sleep 0.1; echo out >> {trace}") for _ in range(3)]
    assert [fleet.stored(jid, "narrow").state for jid in jids] == ["done"] * 3
    assert trace.read_text().split() == ["in", "out"] * 3


def test_a_local_call_is_kept_in_the_job_history(fleet):
    minion = fleet.add("caller")
    jid = json.loads(minion.call("--out=json", "--metadata", "test.echo", "noted").stdout)["local"]["jid"]
    assert fleet.stored(jid, "caller").value == "noted"
    assert fleet.call("caller", "test.ping") is True


def test_a_second_daemon_on_one_config_is_refused(fleet):
    minion = fleet.add("single")
    first = minion.process
    assert minion.start().process.wait(60) == 1
    minion.process = first
    assert fleet.call("single", "cmd.run", "echo fine") == "fine"


def test_the_masters_settings_shape_a_minions_state_runs(tmp_path):
    settings = {"nodegroups": {"front": "L@web"}, "state_top": "site.sls", "failhard": True}
    with RunningFleet(tmp_path, **settings) as fleet:
        fleet.write("states/site.sls", "base: {front: [{match: nodegroup}, steps]}")
        fleet.write("states/steps.sls", "first: test.fail_without_changes\nsecond: test.nop")
        minion = fleet.add("web")
        called = json.loads(minion.call("state.apply", "--out=json").stdout)["local"]
        for results in (fleet.run("web", "state.apply").value, called):
            assert [each["__id__"] for each in results.values()] == ["first"]
