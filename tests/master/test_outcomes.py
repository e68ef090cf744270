"""The master works out one outcome for each return, and every reader gets that one."""

import json

from natron.node.node import new_jid
from natron.wire.summary import Summary


def states(changes, result=True):
    return {"file_|-a_|-/a_|-managed": {"result": result, "changes": changes, "__sls__": "web", "__run_num__": 0}}


def test_the_caller_the_store_the_bus_and_the_history_agree(master):
    same, large, broken = master.online("same", "large", "broken")
    cursor = master.fleet.request("events.cursor")
    options = {"tgt_type": "list", "metadata": {"rollout": "7"}}
    updates = master.fleet.run(["same", "large", "broken", "gone"], "state.apply", ["web"], **options)
    jid = next(updates).jid
    same.finish(same.next_job()["jid"], states({}), out="highstate")
    large.finish(large.next_job()["jid"], states({"diff": "x" * (3 << 20)}), out="highstate")
    broken.finish(broken.next_job()["jid"], ["It does not render"], ending="failed", retcode=1)
    heard = {each.minion: each.summary for each in updates}

    failed = Summary("failed", "states", heard["same"].user, "7", sls=("web",))
    assert heard == {
        "same": failed._replace(outcome="unchanged", states=1),
        "large": failed._replace(outcome="changed", states=1, changed=1),
        "broken": failed,
        "gone": failed,
    }
    assert {each.minion: each.summary for each in master.fleet.stored(jid)} == heard
    assert master.fleet.request("jobs.tally", jids=[jid])[jid] == dict.fromkeys(
        ["unchanged", "changed", "failed", "offline"], 1
    )
    events = master.fleet.events([f"salt/job/{jid}/ret/*"], after=cursor, follow=False)
    assert [each.data["outcome"] for each in events] == ["unchanged", "changed", "failed"]
    listed = json.loads(master.cli("run", "jobs.list_job", jid, "--out=json").stdout)
    assert listed["Outcomes"] == {minion: each.as_data() for minion, each in heard.items()}


def test_a_runner_with_no_result_is_neither_watched_nor_killed_with_success(master):
    jid = master.fleet.request("runner.begin", jid=new_jid(), fun="state.orch", args=[], kwargs={})["jid"]
    watched, killed = master.cli("watch", jid), master.cli("run", "jobs.kill", jid)
    assert (watched.returncode, "no result from hq" in watched.stderr) == (1, True)
    assert (killed.returncode, "state.soft_kill" in killed.stderr) == (1, True)
    master.fleet.end_runner(jid, {"data": {"hq": states({}, False)}, "outputter": "highstate", "retcode": 1}, 0, None)
    assert [(each.state, each.summary.failed) for each in master.fleet.stored(jid)] == [("failed", 1)]


def test_a_job_in_the_background_names_the_targets_that_will_never_run_it(master):
    master.online("up")
    done = master.cli("exec", "--async", "-L", "up,typo", "test.ping")
    assert (done.returncode, done.stderr) == (0, "WARNING: It will not run on these, which are offline: typo\n")
