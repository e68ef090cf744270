import base64

import pytest

from natron.changes.grouping import group_plans
from natron.master.salt_gateway import orders
from natron.sdk.registry import REGISTRIES
from natron.wire.fleet import GetJob, only_returns
from natron.wire.from_operator import ListAgents
from tests.support.master import until

TAG = "file_|-conf_|-/etc/app_|-managed"


def state(result=True, **changes):
    return {TAG: {"result": result, "comment": "ok", "changes": changes, "__run_num__": 0, "__sls__": "app"}}


def test_both_kinds_of_minion_share_a_port_a_job_and_a_list(master):
    [native], salt = master.online("n", natronversion="1.0.0"), master.connected("s", {"saltversion": "3006.29"})
    updates = master.fleet.run("*", "test.ping")
    jid = next(updates).jid
    salt.answer(salt.next_job(), True)
    native.finish(native.next_job()["jid"], True)
    assert {each.minion: each.value for each in only_returns(updates)} == {"n": True, "s": True}
    assert master.fleet.ask(GetJob(jid))["states"] == {"n": "done", "s": "done"}
    assert master.fleet.ask(ListAgents()) == {
        "n": {"kind": "native", "version": "1.0.0", "connected": True},
        "s": {"kind": "salt", "version": "3006.29", "connected": True},
    }
    assert "s:\n" in master.cli("run", "manage.agents", "s").stdout


def test_a_running_minion_is_asked_for_its_grains_and_is_offline_once_it_hangs_up(master):
    minion = master.connected("a", {"role": "db"})
    assert master.fleet.targets("role:db", "grain") == master.fleet.targets("role:db", "pillar") == {"a": True}
    minion.close()
    until(lambda: master.fleet.targets("a") == {"a": False})
    assert master.fleet.returns("a", "test.ping")["a"].state == "offline"


def test_a_job_is_waited_for_while_the_minion_says_that_it_runs_it(master):
    minion = master.connected("a")
    updates = master.fleet.run("a", "test.sleep", timeout=1, gather_job_timeout=2)
    jid, job = next(updates).jid, minion.next_job()
    question = minion.next_job()
    assert (question["fun"], question["arg"]) == ("saltutil.find_job", [jid])
    minion.answer(question, {"jid": jid})
    minion.answer(minion.next_job(), {})
    assert list(updates)[-1].state == "timed out"
    minion.answer(job, "late")
    assert [each.value for each in master.fleet.stored(jid)] == ["late"]


def test_a_job_is_not_sent_again_to_a_minion_that_comes_back(master):
    minion = master.connected("a")
    master.fleet.start("a", "cmd.run", ["reboot"], timeout=600)
    minion.next_job()
    minion.close()
    until(lambda: master.fleet.targets("a") == {"a": False})
    assert minion.connect().run("test.ping", True)[0]["fun"] == "test.ping"


def test_a_minion_that_leaves_a_dead_subscriber_open_is_found_on_its_new_one(master):
    minion = master.connected("a")
    left, minion.subscriber = minion.subscriber, None
    minion.subscribe()
    minion.subscriber.read()
    minion.sign_in()  # As it would, since it cannot open that probe.
    minion.answer(minion.next_job(), False)
    minion.subscriber.read()
    minion.answer(minion.next_job(), {})
    until(lambda: master.fleet.targets("a")["a"])
    assert minion.run("test.ping", True)[1].value is True
    left.close()


@pytest.mark.parametrize(
    ("fields", "retcode"),
    [
        ({"retcode": 2}, 2),
        ({"success": False}, 1),
        ({"retcode": {"a.b": 0, "c.d": 3}}, 3),
        ({"retcode": [0, 0], "success": [True, False]}, 1),
        ({"retcode": "x"}, 1),
    ],
)
def test_every_way_of_saying_failure_is_one(master, fields, retcode):
    minion = master.connected("a")
    jid = master.fleet.start("a", "test.fail").jid
    minion.answer(minion.next_job(), "no", **fields)
    assert [(each.state, each.retcode) for each in master.fleet.stored(jid)] == [("failed", retcode)]


def test_a_large_return_and_one_nested_too_deeply_both_end_their_jobs(master):
    minion = master.connected("a")
    assert minion.run("cmd.run", "x" * (5 << 20))[1].value == "x" * (5 << 20)
    deep = []
    for _ in range(500):
        deep = [deep]
    _, returned = minion.run("test.deep", deep)
    assert (returned.state, "nested over 100 levels" in returned.value) == ("failed", True)


def test_secrets_are_masked_in_all_that_is_kept(master, cursor):
    minion = master.connected("a")  # It has never asked this master for its pillar.
    assert minion.run("cmd.run", "it is sesame-a")[1].value == "it is sesame-a"
    _, run = minion.run(
        "state.apply", state(diff="+pw sesame-a inline-secret"), kwargs={"pillar": {"token": "inline-secret"}}
    )
    assert run.value[TAG]["changes"] == {"diff": "+pw ********** **********"}
    minion.ask("_minion_event", tag="app/x", data={"text": "sesame-a"})
    for jid in ("req", "nocache"):
        minion.ask(
            "_return", jid=jid, fun="test.echo", fun_args=["sesame-a"], schedule="beat", **{"return": "sesame-a"}
        )
    events = master.events_after(cursor, "salt/job/*/ret/a")
    assert [each.data.get("schedule") for each in events] == [None, None, "beat", "beat"]
    assert [bool(master.fleet.ask(GetJob(each.data["jid"]))) for each in events] == [True, True, True, False]
    assert master.files_holding("sesame-a") == master.files_holding("inline-secret") == []


def test_only_a_real_start_is_announced(master, cursor):
    minion = master.accepted("a")

    def starts():
        minion.ask("_minion_event", tag="minion_start", data="up")
        minion.ask("_minion_event", tag="salt/minion/a/start", data="up", grains={"os": "Debian"})
        return master.events_after(cursor, "*start")

    assert starts() == []
    minion.pillar()
    assert [(each.tag, each.data.get("grains")) for each in starts()] == [
        ("minion_start", None),
        ("salt/minion/a/start", {"os": "Debian"}),
    ]
    assert len(starts()) == 2


def test_a_plan_is_made_from_a_dry_run(master):
    minion = master.connected("a")
    unchanged = {"pkg_|-p_|-p_|-installed": {"result": True, "comment": "", "changes": {}, "__run_num__": 1}}
    job, returned = minion.run("state.plan", state(None, diff="+x") | unchanged, [["app"]], kwargs={"save": False})
    assert (job["fun"], job["arg"]) == ("state.apply", [["app"], {"__kwarg__": True, "test": True}])
    plan = group_plans({"a": returned})
    assert (plan["changing"], [(each["id"], each["function"]) for each in plan["states"]]) == (
        ["a"],
        [("conf", "file.managed")],
    )
    assert (returned.summary.outcome, returned.summary.states) == ("pending", 2)


@pytest.mark.parametrize(
    ("fun", "args", "what"),
    [
        ("journal.undo", [], "Undo"),
        ("drift.status", [], "Watching for drift"),
        ("state.plan", [None, True], "A saved plan"),
        ("test.ping,state.apply_plan", [[], []], "A saved plan"),
    ],
)
def test_what_needs_a_native_minion_says_so(master, fun, args, what):
    master.connected("a")
    returned = master.fleet.returns("a", fun, args)["a"]
    assert (returned.state, returned.value.startswith(f"{what} needs a native minion")) == ("failed", True)


def test_all_of_natrons_own_families_are_refused_by_name():
    own = [name for name in REGISTRIES["modules"].names() if name.startswith(("journal.", "drift.", "explain."))]
    assert own and set(own) <= set(orders._NATIVE_ONLY)


def test_a_copied_file_is_sent_in_the_form_that_salt_reads(master):
    minion = master.connected("a")
    job, _ = minion.run("cp.recv_chunked", True, ["/x", b"\xff=", False, False, 0o600])
    assert base64.b64decode(job["arg"][0]["chunk"]) == b"\xff="
    assert "--chunked" in master.fleet.returns("a", "cp.recv", [{"x": b"\xff"}, "/x"])["a"].value


def test_files_are_listed_and_served(master):
    (master.root / "states/app/empty").mkdir()
    minion = master.accepted("a")
    assert minion.ask("_file_list", saltenv="base", prefix="/app") == ["app/init.sls"]
    assert minion.ask("_file_list_emptydirs", saltenv="base") == ["app/empty"]
    assert minion.ask("_serve_file", path="app/init.sls?saltenv=base", saltenv="x", loc=5)["data"] == "test.nop\n"
    assert minion.ask("_master_opts")["file_roots"] == {"base": []}
    with pytest.raises(ConnectionError):  # An empty answer would pass for the end of the file.
        minion.ask("_serve_file", path="deleted", saltenv="base", loc=5)


def test_the_migration_check_says_which_hosts_can_go_native(master):
    (master.root / "states/top.sls").write_text("base: {'*': [app], 'role:vm': [match: grain, vm]}")
    (master.root / "states/vm.sls").write_text("{{ 'pool: nothing.like_this' if grains.role }}")
    for name, kernel, role in (("a", "Linux", "web"), ("b", "Linux", "vm"), ("c", "Windows", "web")):
        master.connected(name, {"kernel": kernel, "role": role})
    master.online("native")
    lines = master.cli("check", "--migrate", master.root / "conf").stdout.splitlines()
    assert lines[-4] == "Can go native now: a"
    assert lines[-3].startswith("Not yet native, b: ") and "nothing.like_this" in lines[-3]
    assert lines[-2] == "Not yet native, c: Natron has no minion for Windows"
