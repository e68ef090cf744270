import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from natron.errors import ArgumentError, LimitError, NatronError
from natron.wire.fleet import Progress, only_returns
from natron.wire.frames import PROTOCOL, Hello, Request, frame
from tests.support.master import until


def states(master, jid):
    return master.fleet.request("jobs.get", jid=jid)["states"]


def stored(master, jid):
    return {each.minion: each.value for each in master.fleet.stored(jid)}


def test_every_target_ends_in_a_named_state(master):
    names = ["done", "failed", "killed", "crashed", "frozen", "away"]
    done, failed, killed, crashed, frozen, away = master.online(*names)
    away.close()
    while master.fleet.targets("away")["away"]:
        pass
    updates = master.fleet.run([*names, "keyless"], "test.ping", tgt_type="list", timeout=1, gather_job_timeout=2)
    jid = next(updates).jid
    assert [(each.minion, each.state) for each in (next(updates), next(updates))] == [
        ("away", "offline"),
        ("keyless", "offline"),
    ]
    done.finish(jid, True)
    failed.finish(jid, "no", ending="failed", retcode=3)
    killed.finish(jid, "stopped", ending="killed")
    crashed.request("job.started", jid=jid)
    crashed.login(known=[])
    ended = {each.minion: (each.state, each.retcode) for each in updates}
    assert ended == {
        "done": ("done", 0),
        "failed": ("failed", 3),
        "killed": ("killed", 1),
        "crashed": ("crashed", 1),
        "frozen": ("timed out", 1),
    }
    assert not crashed.jobs
    assert master.fleet.request("jobs.open") == []

    frozen.finish(jid, "late")
    assert (states(master, jid)["frozen"], stored(master, jid)["frozen"]) == ("done", "late")


def test_a_minion_that_answers_heartbeats_may_outlast_the_timeout(master):
    [web] = master.online("web1")
    updates = master.fleet.run("web1", "test.sleep", timeout=1, gather_job_timeout=1)
    jid = next(updates).jid
    web.next_job()
    web.receive()
    web.receive()  # A second probe shows that the first was judged.
    web.finish(jid, "slow")
    assert next(updates).value == "slow"


def test_jobs_survive_a_kill_and_unacknowledged_ones_are_sent_again(master):
    busy, unaware, quick = master.online("busy", "unaware", "quick", role="web")
    jid = master.fleet.start("*", "cmd.run", ["make"], kwargs={"cwd": "/srv"}).jid
    original = unaware.next_job()
    busy.request("job.started", jid=jid)
    quick.finish(jid, "first")
    master.stop(kill=True)
    master.start()
    assert states(master, jid) == {"busy": "running", "unaware": "sent", "quick": "done"}
    assert list(master.fleet.targets("role:web", "grain")) == ["busy", "quick", "unaware"]

    watching = master.fleet.watch(jid)
    next(watching)
    busy.login(known=[jid])
    unaware.login()
    quick.login()
    assert unaware.next_job() == original
    busy.finish(jid, "second")
    unaware.finish(jid, "third")
    assert [each.value for each in watching] == ["first", "second", "third"]
    assert not busy.jobs and not quick.jobs


def test_a_return_counts_once_and_only_from_a_target(master):
    web, other = master.online("web1", "other")
    cursor = master.fleet.request("events.cursor")
    jid = master.fleet.start("web1", "test.echo", ["x"]).jid
    other.finish(jid, "forged")
    web.finish(jid, "real")
    web.finish(jid, "again")
    assert stored(master, jid) == {"web1": "real"}
    assert not other.jobs
    new, returned = master.fleet.events(["salt/job/*"], after=cursor, follow=False)
    assert (new.tag, new.data["minions"], new.data["arg"]) == (f"salt/job/{jid}/new", ["web1"], ["x"])
    assert returned.tag == f"salt/job/{jid}/ret/web1"
    expected = {"id": "web1", "fun": "test.echo", "fun_args": ["x"], "return": "real", "success": True, "retcode": 0}
    assert expected.items() <= returned.data.items()


def test_minions_own_jobs_with_one_id_stay_apart(master):
    first, second = master.online("a", "b")
    jid = "20200101000000000000"
    for minion in (first, second, second):
        minion.finish(jid, minion.name, origin={"jid": jid, "fun": "test.ping"})
    assert [stored(master, jid[:-1] + digit) for digit in "012"] == [{"a": "a"}, {"b": "b"}, {}]


@pytest.mark.parametrize("padding", ["", "x" * (5 << 20)], ids=["small", "large"])
def test_only_the_caller_sees_secrets(master, padding):
    [web] = master.online("web1")
    updates = master.fleet.run("web1", "pillar.raw")
    jid = next(updates).jid
    onlooker = master.fleet.watch(jid)
    next(onlooker)
    web.finish(jid, ["planted-secret", padding], redacted=["***", padding])
    assert next(updates).value == ["planted-secret", padding]
    assert next(onlooker).value == stored(master, jid)["web1"] == ["***", padding]
    assert master.files_holding("planted-secret") == []


def test_large_returns_and_callers_that_stop_reading_take_bounded_memory(master):
    minions = master.online("a", "b")
    before = master.peak_memory()
    with socket.socket(socket.AF_UNIX) as stalled:
        stalled.connect(master.paths.socket)
        requests = [("jobs.run", {"job": {"tgt": "*", "fun": "x.y"}}), ("events.read", {"patterns": ["*"], "after": 0})]
        stalled.sendall(frame(Hello(PROTOCOL, "")) + b"".join(frame(Request(n, *r)) for n, r in enumerate(requests)))
        jid = minions[0].next_job()["jid"]
        value = bytes(100 << 20)
        minions[0].finish(jid, value)
        minions[1].finish(jid, "small")
        assert stored(master, jid) == {"a": value, "b": "small"}
    assert master.peak_memory() - before < 60 << 20


def test_an_unreadable_return_fails_its_target(master):
    [web] = master.online("web1")
    jid = master.fleet.start("web1", "test.ping").jid
    with pytest.raises(NatronError, match="missing"):
        web.request("job.return", result={"jid": jid, "ending": "done", "value": [b"", 2]})
    web.request("job.return", result={"jid": jid, "ending": "done", "value": [b"\xc1", 0]})
    assert states(master, jid) == {"web1": "failed"}


def test_progress_reaches_those_who_ask_for_it(master):
    [web] = master.online("web1")
    updates = master.fleet.run("web1", "state.apply", progress=True)
    jid = next(updates).jid
    web.request("job.progress", jid=jid, events=[["state", {"id": "nginx"}]])
    assert [next(updates), next(updates)] == [
        Progress(jid, "web1", []),
        Progress(jid, "web1", [["state", {"id": "nginx"}]]),
    ]


def test_batches_keep_to_their_window_and_failhard_stops_them(master):
    a, b, c, d = master.online(*"abcd")
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(master.fleet.returns, "*", "state.apply", batch="50%", failhard=True)
        jid = a.next_job()["jid"]
        assert b.next_job()["jid"] == jid and has_no_job(c) and has_no_job(d)
        a.finish(jid, True)
        assert c.next_job()["jid"] == jid
        c.finish(jid, False, ending="failed")
        b.finish(jid, True)
        ended = {minion: each.state for minion, each in run.result().items()}
    assert ended == {"a": "done", "b": "done", "c": "failed", "d": "killed"}
    d.request("tops.get")
    assert not d.jobs


def has_no_job(minion):
    minion.request("tops.get")
    return not minion.jobs


def test_an_offline_minion_does_not_stop_batches(master):
    master.fleet.wheel("key.seed", "a", master.minion("a").public_key)
    [b] = master.online("b")
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(master.fleet.returns, "*", "state.apply", batch=1, failhard=True)
        b.finish(b.next_job()["jid"], True)
        assert {minion: each.state for minion, each in run.result().items()} == {"a": "offline", "b": "done"}


def test_batches_in_the_background_share_an_id_and_outlast_a_restart(master):
    master.fleet.wheel("key.seed", "a", master.minion("a").public_key)
    b, c, d, e = master.online(*"bcde")
    said = master.cli("exec", "--async", "-b", "1", "--failhard", "*", "state.apply").stdout
    jid = b.next_job()["jid"]
    assert said == f"Executed batch command with job ID: {jid}\n"
    assert has_no_job(c)
    b.finish(jid, True)
    assert c.next_job()["jid"] == jid

    master.stop(kill=True)
    master.start()
    for minion in (d, e):
        minion.login()
        assert has_no_job(minion)
    c.login(known=[jid])
    c.finish(jid, True)
    d.finish(d.next_job()["jid"], False, ending="failed")
    assert states(master, jid) == {"a": "offline", "b": "done", "c": "done", "d": "failed", "e": "killed"}
    assert has_no_job(e) and jid not in master.fleet.request("jobs.open")


def test_a_caller_who_goes_away_starts_no_further_batch(master):
    a, b = master.online("a", "b")
    updates = master.fleet.run("*", "state.apply", batch=1)
    jid = next(updates).jid
    assert a.next_job()["jid"] == jid
    updates.close()
    until(lambda: states(master, jid)["b"] == "killed")
    a.finish(jid, True)
    assert states(master, jid) == {"a": "done", "b": "killed"} and has_no_job(b)


def test_a_rollout_waits_for_its_caller_and_does_not_outlast_a_restart(master):
    a, b, c, d = master.online(*"abcd")
    updates = master.fleet.run("*", "state.apply", batch=2, stages={"order": list("dbca"), "canary": 1})
    jid, canary = next(updates)
    d.finish(d.next_job()["jid"], True)
    assert canary == ["d"] and next(updates).state == "done" and has_no_job(b)
    master.fleet.request("jobs.proceed", jid=jid)
    assert next(updates).minions == ["b", "c"]
    assert b.next_job()["jid"] == c.next_job()["jid"] == jid

    master.stop(kill=True)
    master.start()
    assert states(master, jid) == {"d": "done", "b": "sent", "c": "sent", "a": "killed"}
    for minion in (b, c):
        minion.login(known=[jid])
        minion.finish(jid, True)
    a.login()
    assert has_no_job(a) and list(states(master, jid).values()) == ["done", "done", "done", "killed"]


def test_the_safe_limit_holds_in_the_background(master):
    a, b = master.online("a", "b")
    master.cli("exec", "--async", "--batch-safe-limit=2", "--batch-safe-size=1", "*", "state.apply")
    jid = a.next_job()["jid"]
    assert has_no_job(b)
    a.finish(jid, True)
    b.finish(b.next_job()["jid"], True)


def test_killing_a_job_between_its_batches_starts_no_more(master):
    a, b = master.online("a", "b")
    jid = master.fleet.start("*", "state.apply", batch="50%", batch_wait=3600).jid
    a.finish(a.next_job()["jid"], True)
    assert master.cli("run", "jobs.kill", jid).returncode == 0
    assert states(master, jid) == {"a": "done", "b": "killed"}
    assert has_no_job(b)


def test_a_subset_is_taken_from_the_connected(master):
    master.online("a", "b")
    master.fleet.wheel("key.seed", "c", master.minion("c").public_key)
    assert len(master.fleet.start("*", "test.ping", subset=1).minions) == 1
    assert master.fleet.start("*", "test.ping", subset=3).minions == ["a", "b"]


def test_bad_requests_start_nothing(master):
    [web] = master.online("a" * 60)
    for options in (
        {"batch": "0"},
        {"batch": "many"},
        {"subset": 0},
        {"timeout": -1},
        {"bacth": 1},
        {"metadata": {"async_batch": 1}},
    ):
        with pytest.raises(ArgumentError):
            list(only_returns(master.fleet.run("*", "test.ping", **options)))
    with pytest.raises(LimitError, match="to match"):
        master.fleet.start("(a+)+b", "test.ping", tgt_type="pcre")
    assert master.fleet.start("nobody", "test.ping") is None
    web.request("tops.get")
    assert not web.jobs
