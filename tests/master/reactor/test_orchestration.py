import json
import tempfile
from pathlib import Path

import pytest

from tests.support.fleet import RunningFleet


@pytest.fixture(scope="module")
def fleet():
    with tempfile.TemporaryDirectory() as root, RunningFleet(Path(root)) as fleet:
        fleet.add("web1")
        fleet.add("web2")
        fleet.minion("gone").enrol()
        fleet.write("states/top.sls", "base: {'*': [same]}")
        fleet.write("states/same.sls", "a: test.succeed_without_changes")
        fleet.write("states/mark.sls", "a: {file.touch: [name: '{{ pillar.folder }}/{{ grains.id }}']}")
        fleet.write("states/bad1.sls", "a: test.{{ 'fail' if grains.id == 'web1' else 'succeed' }}_without_changes")
        yield fleet


def orchestrate(fleet, text, *arguments):
    """The exit status, and the results by ID."""
    fleet.write("states/orch.sls", text)
    done = fleet.cli("run", "state.orchestrate", "orch", "--out=json", *arguments)
    answer = json.loads(done.stdout)
    assert (answer["outputter"], answer["retcode"]) == ("highstate", done.returncode)
    return done.returncode, {result["__id__"]: result for result in answer["data"]["hq"].values()}


def test_a_dry_run_changes_nothing_and_a_real_one_runs_every_kind_of_step(fleet, tmp_path):
    text = f"""
        states: {{salt.state: [tgt: 'web*', sls: mark, pillar: {{folder: {tmp_path}}}, batch: 1]}}
        high: {{salt.state: [tgt: [web1], tgt_type: list, highstate: True]}}
        call: {{salt.function: [name: test.arg, tgt: web1, arg: [1, k=v], kwarg: {{z: 2}}, onchanges: [states]]}}
        run: {{salt.runner: [name: test.arg, x: {{{{ pillar.x }}}}]}}
        keys: {{salt.wheel: [name: key.name_match, match: 'web*']}}
        both: {{salt.parallel_runners: [runners: {{a: [name: manage.present], b: [name: test.arg, kwarg: {{y: 1}}]}}]}}
    """
    status, results = orchestrate(fleet, text, "test=True", "pillar={x: 7}")
    assert (status, list(tmp_path.iterdir())) == (0, [])
    assert [name for name, result in results.items() if result["result"] is not None] == ["high"]

    status, results = orchestrate(fleet, text, "pillar={x: 7}")
    assert (status, sorted(path.name for path in tmp_path.iterdir())) == (0, ["web1", "web2"])
    assert results["states"]["comment"] == "States ran successfully. Updating web1, web2."
    assert (results["high"]["changes"], results["high"]["result"]) == ({}, True)
    assert results["call"]["changes"] == {"ret": {"web1": {"args": [1], "kwargs": {"k": "v", "z": 2}}}}
    assert results["run"]["changes"] == {"return": {"args": [], "kwargs": {"x": 7}}}
    assert results["keys"]["changes"] == {"return": {"minions": ["web1", "web2"]}}
    assert results["both"]["changes"]["ret"] == {"a": ["web1", "web2"], "b": {"args": [], "kwargs": {"y": 1}}}
    assert [each.minion for each in fleet.fleet.stored(results["call"]["__jid__"])] == ["web1"]


def test_a_step_with_its_own_test_stays_pending(fleet, tmp_path):
    text = f"a: {{salt.state: [tgt: web1, sls: mark, pillar: {{folder: {tmp_path}}}, test: True]}}"
    status, results = orchestrate(fleet, text)
    assert (status, results["a"]["result"], list(tmp_path.iterdir())) == (0, None, [])


def test_what_counts_as_a_failed_step(fleet):
    status, results = orchestrate(
        fleet,
        """
        fails: {salt.state: [tgt: 'web*', sls: bad1]}
        allowed: {salt.state: [tgt: 'web*', sls: bad1, allow_fail: 1]}
        excused: {salt.state: [tgt: 'web*', sls: bad1, fail_minions: web1]}
        uncompiled: {salt.state: [tgt: web1, sls: absent]}
        offline: {salt.state: [tgt: '*', sls: same]}
        unexpected: {salt.state: [tgt: '*', sls: same, expect_minions: False]}
        nobody: {salt.function: [name: test.ping, tgt: nobody]}
        exits: {salt.function: [name: cmd.run, tgt: web1, arg: [exit 3]]}
        runner: {salt.runner: [name: no.such]}
        dependant: {salt.function: [name: test.ping, tgt: web1, require: [fails]]}
        rescue: {salt.function: [name: test.ping, tgt: web1, onfail: [fails]]}
        """,
    )
    assert status == 1
    assert [name for name in results if results[name]["result"]] == ["allowed", "excused", "unexpected", "rescue"]
    assert results["fails"]["comment"] == "Run failed on minions: web1"
    assert results["offline"]["comment"] == "Run failed on minions: gone"
    assert "No return from gone" in results["unexpected"]["warnings"][0]
    assert results["rescue"]["changes"] == {"ret": {"web1": True}}


def test_a_wait_sees_an_event_that_came_during_the_step_before_it_but_only_once(fleet):
    _, results = orchestrate(
        fleet,
        """
        send: {salt.function: [name: event.send, tgt: 'web*', arg: [app/ready]]}
        wait: {salt.wait_for_event: [name: app/*, id_list: [web1, web2], require: [send]]}
        again: {salt.wait_for_event: [name: app/*, id_list: [web1], timeout: 0.2]}
        """,
    )
    assert sorted(results["wait"]["changes"]["minions_seen"]) == ["web1", "web2"]
    assert (results["again"]["result"], results["again"]["comment"][-23:]) == (False, "No event came for web1.")


def test_an_orchestration_that_calls_itself_ends(fleet):
    fleet.write("states/again.sls", "a: {salt.runner: [name: state.orchestrate, mods: again]}")
    done = fleet.cli("run", "state.orchestrate", "again", "--out=json")
    assert done.returncode == 1
    assert "Runners call one another more than 16 deep" in done.stdout
