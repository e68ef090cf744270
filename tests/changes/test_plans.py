import pytest

from natron.changes.grouping import group_plans
from natron.errors import RefusedError
from natron.wire.fleet import Return

TREE = """
    conf: {file.managed: [name: @WORK@/conf, source: salt://conf, show_changes: false]}
    key: {file.managed: [name: @WORK@/key, contents_pillar: key]}
    job: {cmd.script: [name: salt://job.sh, cwd: @WORK@, env: {N: {{ pillar.get('n', 1) }} }]}
    settled: {file.managed: [name: @WORK@/settled, contents: same]}
"""


@pytest.fixture
def plan(sandbox):
    sandbox.set_pillar({"key": "first"})
    for path, text in {"conf": "new\n", "job.sh": "#!/bin/sh\ntouch ran\n", "site.sls": TREE}.items():
        sandbox.write(f"states/{path}", text)
    sandbox.write("work/conf", "old\n")
    sandbox.write("work/settled", "same\n")
    return sandbox.call("state.plan", "site", save=True)


def test_a_plan_lists_what_is_due_and_is_applied_once(sandbox, plan):
    assert [state["id"] for state in plan["states"]] == ["conf", "key", "job"]
    assert "first" not in str(plan)
    assert sandbox.run("state.apply_plan", plan["plan"]).retcode == 0
    assert {path.name for path in sandbox.work.iterdir()} == {"conf", "key", "ran", "settled"}
    with pytest.raises(RefusedError, match="already applied"):
        sandbox.call("state.apply_plan", plan["plan"])


@pytest.mark.parametrize(
    ("path", "text", "reason"),
    [
        ("states/conf", "NEW\n", "conf (file.managed) would now make a different change"),
        ("work/conf", "OLD\n", "conf (file.managed) would now make a different change"),
        ("work/conf", "new\n", "conf (file.managed) was planned, and is no longer due"),
        ("work/settled", "drifted\n", "settled (file.managed) is now due, and was not planned"),
        ("pillar/sandbox.sls", "key: other", "key (file.managed) would now make a different change"),
        ("pillar/sandbox.sls", "{key: first, n: 2}", "job (cmd.script) would now make a different change"),
        ("states/job.sh", "#!/bin/sh\ntouch other\n", "job (cmd.script) would now make a different change"),
    ],
)
def test_a_plan_that_has_changed_is_refused_even_where_a_dry_run_shows_no_difference(sandbox, plan, path, text, reason):
    sandbox.write(path, text)
    outcome = sandbox.run("state.apply_plan", plan["plan"])
    assert (outcome.retcode, outcome.value[1:]) == (1, [reason])
    assert not (sandbox.work / "key").exists()


def test_a_new_state_that_is_already_settled_does_not_void_a_plan(sandbox, plan):
    sandbox.write("states/site.sls", f"    first: test.nop{TREE}")
    assert sandbox.run("state.apply_plan", plan["plan"]).retcode == 0


@pytest.mark.parametrize("plan_id", ["1", "../journal"])
def test_an_unknown_plan_is_refused(sandbox, plan_id):
    with pytest.raises(RefusedError, match="plan"):
        sandbox.call("state.apply_plan", plan_id)


def test_only_a_file_that_anyone_could_read_is_shown(sandbox):
    sandbox.write("states/site.sls", """
        open: {file.managed: [name: @WORK@/open, contents: words]}
        shut: {file.managed: [name: @WORK@/shut, contents: words, mode: '0640']}
        mute: {file.managed: [name: @WORK@/mute, contents: words, no_log: true]}
    """)  # fmt: skip
    states = sandbox.call("state.plan", "site")["states"]
    assert [state["id"] for state in states if "words" in str(state)] == ["open"]


def test_a_return_that_is_no_plan_is_an_error_of_that_minion_alone():
    values = {"a": {"states": []}, "b": {"states": [{"id": 1}]}, "c": ["Bad SLS"], "d": ["Bad SLS"]}
    plan = group_plans({name: Return("1", name, "done", 0, None, value) for name, value in values.items()})
    assert plan["unchanged"] == ["a"]
    assert [each["minions"] for each in plan["errors"]] == [["b"], ["c", "d"]]


def test_an_edit_that_salt_shows_no_diff_for_gets_one(sandbox):
    path = sandbox.write("work/app.ini", "[s]\nk = 1\n")
    sandbox.write("states/site.sls", "@WORK@/app.ini: {ini.options_present: [sections: {s: {k: 2}}]}")
    assert "-k = 1\n+k = 2\n" in sandbox.call("state.plan", "site")["states"][0]["files"][str(path)]
    path.chmod(0o600)
    assert sandbox.call("state.plan", "site")["states"][0]["files"] == {str(path): "10 bytes"}


@pytest.mark.parametrize(
    ("changes", "groups"), [({"diff": "--- \n+++ \n@@ -1 +1 @@\n-a\n+b\n"}, 1), ({"removed": 1}, 2)]
)
def test_only_a_diff_is_grouped_across_different_paths(changes, groups):
    state = {"id": "x", "function": "file.x", "result": None, "changes": changes, "files": {}}
    plans = {name: {"states": [state | {"name": f"/etc/{name}", "comment": f"/etc/{name} is due"}]} for name in "ab"}
    [grouped] = group_plans({name: Return("1", name, "done", 0, None, plan) for name, plan in plans.items()})["states"]
    assert len(grouped["groups"]) == groups
    assert grouped["groups"][0]["other_paths"] == ["/etc/b"] * (groups == 1)
