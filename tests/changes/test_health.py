import pytest

from natron.changes.reach import Call, Target
from natron.changes.rollout import Policy, Rollout
from natron.wire.fleet import Return

STATE = "test_|-a_|-a_|-nop"


def is_healthy(fun, value, state="done"):
    def run(target, call):
        ended = (state, 0, None, value) if call.fun == fun else ("done", 0, None, True)
        return {name: Return("1", name, *ended) for name in target.tgt}

    rollout = Rollout(run, {"a": True, "b": True}, Policy(check=Call(fun)))
    steps = (run(Target.of([name]), Call("test.ping")) for name in "ab")
    return len(list(rollout.batches(steps.__next__))) == 2 and rollout.as_data()["result"]


@pytest.mark.parametrize(
    "value",
    [
        None,
        False,
        "",
        " \n",
        {},
        [],
        0,
        [False],
        {"retcode": 3},
        {"retcode": None},
        {"result": None},
        {"status": 503},
        {"error": "refused"},
        {"nginx": True, "php": False},
        {STATE: {"result": None}},
    ],
)
def test_an_answer_that_does_not_show_health_stops_a_rollout(value):
    assert not is_healthy("my.check", value)


@pytest.mark.parametrize(
    ("fun", "value"),
    [
        ("cmd.run", ""),
        ("cmd.retcode", 0),
        ("cmd.run_all", {"retcode": 0, "stdout": ""}),
        ("service.status", True),
        ("http.query", {"status": 200}),
        ("my.check", {"ok": True, "slow": False}),
        ("x.y", {STATE: {"result": True}}),
    ],
)
def test_a_check_that_passes_is_healthy_unless_the_minion_is_silent(fun, value):
    assert is_healthy(fun, value)
    assert not is_healthy(fun, value, "timed out")
