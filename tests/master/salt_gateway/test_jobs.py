import base64
import hashlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from natron.changes.grouping import group_plans
from natron.master.salt_gateway import orders
from natron.sdk.registry import REGISTRIES
from natron.wire.fleet import GetJob, only_returns
from natron.wire.from_operator import ListAgents
from tests.support.api import EVERYTHING, RunningApi, api_settings
from tests.support.master import until
from tests.support.salt_minions import SaltsMaster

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


def test_a_killed_job_ends_as_killed_once_the_minion_no_longer_lists_it(master):
    minion = master.connected("a")
    jid = master.fleet.start("a", "test.sleep", timeout=600).jid
    minion.next_job()
    minion.run("saltutil.term_job", f"Signal 15 sent to job {jid} at pid 7", [jid])
    for _ in range(2):
        assert master.fleet.ask(GetJob(jid))["states"] == {"a": "running"}
        minion.answer(minion.next_job(), {})
    [ended] = until(lambda: list(master.fleet.stored(jid)))
    assert (ended.state, ended.value) == ("killed", "test.sleep was killed by signal 15")


def test_a_running_job_is_listed_with_its_own_target_and_without_its_secrets(master, cursor):
    minion = master.connected("a")
    master.fleet.start("a*", "test.echo", ["hush-hush"], secrets=["hush-hush"], timeout=600)
    job = minion.next_job()
    assert minion.run("saltutil.find_job", job)[1].value["arg"] == ["**********"]
    minion.ask("_minion_event", tag="app/x", data={"text": "hush-hush"})
    with ThreadPoolExecutor(1) as pool:
        listing = pool.submit(master.cli, "run", "jobs.active", "--out=yaml")
        minion.answer(minion.next_job(), [job | {"pid": 7}])
    assert "Target: a*" in listing.result().stdout
    assert master.files_holding("hush-hush") == []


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


def test_a_secret_in_the_name_of_a_state_stays_out_of_its_events_tag(master, cursor):
    master.connected("a").ask("_minion_event", tag="salt/state_result/a/bin/login sesame-a", data={})
    assert [each.tag for each in master.events_after(cursor, "*login*")] == ["salt/state_result/a/bin/login **********"]
    assert master.files_holding("sesame-a") == []


@pytest.mark.platforms
def test_secrets_of_every_pillar_that_a_minion_may_hold_are_masked_after_a_restart(tmp_path):
    roots = {env: [str(tmp_path / env)] for env in ("base", "dev", "other")}
    for env in roots:
        (tmp_path / env).mkdir()
        (tmp_path / env / "top.sls").write_text(f"{env}: {{'*': [own]}}")
        (tmp_path / env / "own.sls").write_text(f"password: sesame-{env}")
    with SaltsMaster(tmp_path, pillar_roots=roots, pillarenv="base") as master:
        minion = master.connected("a")
        assert minion.pillar(pillarenv="dev") == {"password": "sesame-dev"}
        assert master.fleet.targets("password:*", "pillar")
        master.stop(), master.start()
        minion.sign_in()
        minion.pillar(pillarenv="other")
        minion.ask("_return", jid="req", fun="cmd.run", **{"return": "sesame-base sesame-dev sesame-other"})
        assert master.files_holding("sesame-") == []


def test_a_refresh_renews_what_targets_go_by_though_the_minion_has_its_own_environment(master):
    minion, path = master.connected("a"), master.root / "pillar/own.sls"
    assert master.fleet.targets("role:none", "pillar") == {"a": True}
    path.write_text((before := path.read_text()).replace("none", "spare"))
    try:
        minion.pillar(saltenv="base", clean_cache=True)
        assert master.fleet.targets("role:none", "pillar") == {}
    finally:
        path.write_text(before)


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


@pytest.mark.platforms
def test_the_console_shows_a_plan_and_knows_that_it_cannot_be_applied(tmp_path):
    settings = api_settings({"admin": EVERYTHING})
    with SaltsMaster(tmp_path, **settings) as master, RunningApi(master, settings) as api:
        minion = master.connected("a")
        with ThreadPoolExecutor(1) as pool:
            reply = pool.submit(api.as_user("admin").post, "/ui/plan", json={"target": "a"})
            minion.answer(minion.next_job(), state(None, diff="+x"))
        plan = reply.result().json()
        assert (plan["changing"], plan["unsaved"], plan["errors"]) == (["a"], ["a"], [])


def test_a_rollout_that_counts_on_undo_does_not_begin(master, cursor):
    master.connected("a")
    done = master.cli("rollout", "a", "state.apply", "--undo")
    assert (done.returncode != 0, "--undo needs native minions, but Salt's runs on a" in done.stderr) == (True, True)
    assert master.events_after(cursor, "salt/job/*/new") == []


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
    assert minion.ask("_dir_list", saltenv="base", prefix="app") == ["app", "app/empty"]
    assert minion.ask("_file_list", saltenv="base", prefix="../pillar") == []
    for content in (b"one", b"two", b"large" * 20_000):
        (master.root / "states/edited").write_bytes(content)
        assert minion.ask("_file_hash", path="edited", saltenv="base")["hsum"] == hashlib.sha256(content).hexdigest()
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
