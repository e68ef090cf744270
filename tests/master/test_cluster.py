"""Three masters on one PostgreSQL, with nothing else in common."""

import contextlib
import itertools
import subprocess
import threading

import pytest

from natron.errors import NatronError
from natron.wire.fleet import Progress, Return, only_returns
from tests.support.fleet import RunningFleet
from tests.support.master import PATIENCE, until
from tests.support.postgres import running_postgres

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def postgres():
    with running_postgres() as server:
        yield server


@contextlib.contextmanager
def cluster(root, url, size, **settings):
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(RunningFleet(root / name, id=name, store=url, **settings)) for name in "abc"[:size]]


@pytest.fixture(scope="module")
def pair(postgres, tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("pair"), postgres.url(postgres.new_database()), 2) as masters:
        yield masters


def test_a_job_reaches_the_minions_of_another_master(pair):
    here, there = pair
    [minion] = there.online("far", role="db")
    until(lambda: here.fleet.targets("role:db", "grain") == {"far": True})
    updates = here.fleet.run("far", "cmd.run", ["true"], progress=True)
    jid = next(updates).jid
    assert minion.next_job()["jid"] == jid
    minion.request("job.progress", jid=jid, events=[["output", {"text": "half"}]])
    minion.finish(jid, large := "x" * (5 << 20))
    *progress, returned = updates
    assert Progress(jid, "far", [["output", {"text": "half"}]]) in progress
    assert returned._replace(packed_summary=None) == Return(jid, "far", "done", 0, None, large)
    assert (returned.summary.outcome, returned.summary.run) == ("done", jid)

    minion.close()
    until(lambda: here.fleet.targets("far") == {"far": False})
    assert here.fleet.returns("far", "test.ping")["far"].state == "offline"


def test_another_master_delivers_a_jobs_secrets(pair):
    here, there = pair
    [minion] = there.online("trusted")
    until(lambda: here.fleet.targets("trusted").get("trusted"))
    jid = here.fleet.start("trusted", "shadow.set_password", ["ann", "s3aled"]).jid
    assert minion.next_job()["args"] == ["ann", "s3aled"]
    assert "s3aled" not in str(there.fleet.request("jobs.get", jid=jid))
    minion.finish(jid, True)


def test_batches_in_the_background_take_turns_across_masters(pair):
    here, there = pair
    (first, third), [second] = here.online("turn1", "turn3"), there.online("turn2")
    until(lambda: here.fleet.targets("turn2").get("turn2"))
    jid = here.fleet.start("turn*", "state.apply", batch=1, failhard=True).jid
    first.finish(first.next_job()["jid"], True)
    second.finish(second.next_job()["jid"], False, ending="failed")
    ended = {each.minion: each.state for each in only_returns(here.fleet.watch(jid))}
    assert ended == {"turn1": "done", "turn2": "failed", "turn3": "killed"}
    third.request("tops.get")
    assert not third.jobs


def test_only_the_callers_master_begins_the_batches_of_a_rollout(pair):
    here, there = pair
    first, second, third = there.online("stage1", "stage2", "stage3")
    until(lambda: list(here.fleet.targets("stage*").values()) == [True] * 3)
    updates = here.fleet.run("stage*", "state.apply", batch=1, stages={"order": ["stage1", "stage2", "stage3"]})
    jid = next(updates).jid
    first.finish(first.next_job()["jid"], True)
    assert next(updates).state == "done"
    second.request("tops.get")
    assert not second.jobs
    here.fleet.request("jobs.proceed", jid=jid)
    second.finish(second.next_job()["jid"], True)
    updates.close()
    ended = {each.minion: each.state for each in only_returns(there.fleet.watch(jid))}
    assert ended == {"stage1": "done", "stage2": "done", "stage3": "killed"}
    third.request("tops.get")
    assert not third.jobs


def test_a_secret_reaches_the_caller_and_never_the_database(pair, postgres):
    here, there = pair
    [minion] = there.online("discreet")
    until(lambda: here.fleet.targets("discreet").get("discreet"))
    updates = here.fleet.run("discreet", "pillar.raw")
    jid = next(updates).jid
    minion.finish(minion.next_job()["jid"], "planted-secret", redacted="masked")
    assert [each.value for each in only_returns(updates)] == ["planted-secret"]
    assert [each.value for each in here.fleet.stored(jid)] == ["masked"]
    dump = subprocess.check_output([f"{postgres.bin}/pg_dump", postgres.url("test1")], text=True)
    assert b"masked".hex() in dump
    assert b"planted-secret".hex() not in dump


def test_keys_tokens_events_and_the_mine_are_shared(pair):
    here, there = pair
    assert here.fleet.wheel("key.finger_master") == there.fleet.wheel("key.finger_master")
    cursor = here.fleet.request("events.cursor")
    [minion] = there.online("doomed")
    minion.request("mine.set", entries={"ip": {"value": "192.0.2.1"}})
    minion.request("event.send", tag="app/ready", data={})
    assert next(here.fleet.events(["app/*"], after=cursor, timeout=PATIENCE)).data["id"] == "doomed"
    until(lambda: here.fleet.request("mine.get", tgt="doomed", names=["ip"]) == {"ip": {"doomed": "192.0.2.1"}})
    assert here.fleet.wheel("key.join_token")["id"] in there.fleet.wheel("key.list_join_tokens")

    here.fleet.wheel("key.delete", "doomed")
    with pytest.raises(OSError):
        minion.next_job()
    assert "doomed" not in there.fleet.wheel("key.list_all")["minions"]


def test_a_rotation_reaches_every_master(pair):
    here, there = pair
    finger = here.fleet.wheel("key.rotate_authority")
    until(lambda: there.fleet.wheel("key.finger_master") == finger)
    assert there.online("after")


def test_each_schedule_and_reactor_firing_happens_once(postgres, tmp_path):
    (reaction := tmp_path / "echo.sls").write_text("echo: {runner.event.send: [{tag: 'echo/{{ data.n }}'}]}")
    settings = {
        "reactor": [{"call/*": [str(reaction)]}],
        "schedule": {"tick": {"function": "event.send", "args": ["tick"], "seconds": 3}},
    }
    with cluster(tmp_path, postgres.url(postgres.new_database()), 2, **settings) as masters:
        for number in range(10):
            masters[number % 2].fleet.request("events.publish", tag="call/x", data={"n": number})

        def tags(pattern):
            return sorted(each.tag for each in masters[0].fleet.events([pattern], after=0, follow=False))

        until(lambda: len(set(tags("echo/*"))) == 10 and len(tags("tick")) >= 3)
        assert tags("echo/*") == [f"echo/{number}" for number in range(10)]
        started = [job["created"] for job in masters[0].fleet.stream("jobs.list") if "tick" in job["arg"]]
        assert len(started) <= (max(started) - min(started)) / 3 + 2


def test_no_job_is_lost_or_repeated_when_a_master_dies_and_the_database_restarts(postgres, tmp_path):
    with cluster(tmp_path, postgres.url(postgres.new_database()), 3) as masters:
        addresses = [f"127.0.0.1:{each.port}" for each in masters]
        names = ["m0", "m1", "m2"]
        for number, name in enumerate(names):
            masters[2].new_daemon(name, master=addresses[number:] + addresses[:number]).start()
        for master, name in itertools.product(masters, names):
            master.wait_up(name)
        accepted, stop = {}, threading.Event()

        def keep_sending():
            for number in itertools.count():
                if stop.wait(0.1):
                    return
                command = f"echo {number} >> {tmp_path}/{{{{ grains.id }}}}; sleep 0.2; echo {number}"
                with contextlib.suppress(NatronError):
                    started = masters[number % 3].fleet.start(
                        "m*", "cmd.shell", [command], kwargs={"template": "jinja"}
                    )
                    accepted[started.jid] = str(number)

        def more_are_accepted():
            enough = len(accepted) + 9
            until(lambda: len(accepted) >= enough)

        sender = threading.Thread(target=keep_sending)
        sender.start()
        try:
            more_are_accepted()
            masters[0].stop(kill=True)
            more_are_accepted()
            postgres.stop()
            postgres.start()
            more_are_accepted()
        finally:
            stop.set()
            sender.join()

        until(lambda: not masters[1].fleet.request("jobs.open"))
        for jid, number in accepted.items():
            returns = {each.minion: (each.state, each.value) for each in only_returns(masters[1].fleet.watch(jid))}
            assert returns == dict.fromkeys(names, ("done", number))
        for name in names:
            ran = (tmp_path / name).read_text().split()
            assert len(ran) == len(set(ran))
            assert set(ran) >= set(accepted.values())


def test_a_fleet_moves_from_sqlite_to_postgresql_and_back_through_a_backup(postgres, tmp_path):
    url = postgres.url(postgres.new_database())
    with RunningFleet(tmp_path / "old", auto_accept=False) as old:
        minion = old.new_daemon("web").start()
        until(lambda: old.fleet.wheel("key.accept", "web"))
        old.wait_up("web")
        jid = old.run("web", "test.echo", "before").jid
        assert "master is using" in old.cli("store", "copy", url).stderr
        old.stop()
        assert old.cli("store", "copy", url).returncode == 0
        with RunningFleet(tmp_path / "shared", auto_accept=False, store=url, port=old.port) as shared:
            shared.wait_up("web")
            assert shared.cli("store", "backup", backup := tmp_path / "backup.db").returncode == 0
            assert "already exists" in shared.cli("store", "backup", backup).stderr
        assert backup.stat().st_mode & 0o777 == 0o600
        restored = RunningFleet(tmp_path / "restored", auto_accept=False, port=old.port)
        refused = restored.cli("store", "restore", minion.config_dir / "minion")
        assert (refused.returncode, "not a database" in refused.stderr) == (1, True)
        assert restored.cli("store", "restore", backup).returncode == 0
        with restored:
            restored.wait_up("web")
            assert [each.value for each in restored.fleet.stored(jid)] == ["before"]


def test_a_login_and_its_end_hold_on_every_master(pair):
    here, there = pair
    code = here.fleet.request("auth.invite", user="ann")
    token = there.fleet.request("auth.login", eauth="invitation", username="", password=code)["token"]
    assert here.fleet.request("auth.describe", token=token)["user"] == "ann"
    there.fleet.request("auth.logout", token=token)

    def is_refused():
        try:
            here.fleet.request("auth.describe", token=token)
        except NatronError as error:
            return "revoked" in error.message

    until(is_refused)
