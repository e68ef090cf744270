import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from natron.wire.fleet import Return, salt_arguments
from natron.wire.frames import pack, unpack
from natron.wire.summary import KINDS, Asked, Summary, summarise

JID = "2" * 20
SAME, CHANGED, DUE = (True, {}), (True, {"diff": "x"}), (None, {"diff": "x"})
FAILED, FAILED_LATE = (False, {}), (False, {"pid": 1})


def run(*states):
    return {
        f"a_|-{number}_|-b_|-c": {"result": result, "changes": changes, "__sls__": f"sls{number % 2}"}
        for number, (result, changes) in enumerate(states)
    }


def summary(fun, value, retcode=0, **kwargs):
    return Return(JID, "m", "failed" if retcode else "done", retcode, None, value).summarised(fun, (), kwargs).summary


@pytest.mark.parametrize(
    ("states", "retcode", "kwargs", "expected"),
    [
        ([], 0, {}, ("unchanged", 0, 0, 0)),
        ([SAME, SAME], 0, {}, ("unchanged", 0, 0, 0)),
        ([SAME, CHANGED], 0, {}, ("changed", 1, 0, 0)),
        ([DUE, CHANGED], 0, {}, ("changed", 1, 0, 1)),
        ([DUE, (None, {})], 0, {}, ("pending", 0, 0, 2)),
        ([CHANGED, FAILED], 2, {}, ("failed", 1, 1, 0)),
        ([FAILED_LATE], 2, {}, ("failed", 1, 1, 0)),
        ([CHANGED], 0, {"test": True}, ("pending", 0, 0, 1)),
        ([DUE, FAILED_LATE], 2, {"test": "True"}, ("failed", 0, 1, 1)),
        ([CHANGED], 0, {"test": False}, ("changed", 1, 0, 0)),
    ],
)
def test_the_outcome_of_a_state_run(states, retcode, kwargs, expected):
    found = summary("state.apply", run(*states), retcode, **kwargs)
    assert (found.outcome, found.changed, found.failed, found.pending) == expected
    assert (found.states, found.sls) == (len(states), ("sls0", "sls1")[: len(states)])


def test_a_plain_function_is_never_called_unchanged():
    assert summary("cmd.run", "") == summary("data.get", run(CHANGED)) == Summary("done", run=JID)
    assert summary("cmd.run", "", 3).outcome == "failed"
    assert summary("state.apply", ["It does not render"], 1) == Summary("failed", "states", run=JID)


def test_plans_undos_and_repairs():
    plan = summary("state.plan", {"plan": None, "total": 9, "states": [{"result": None, "changes": {}, "sls": "a"}]})
    assert plan == Summary("pending", "plan", run=JID, states=9, pending=1, sls=("a",))
    preview, undo = (
        summary("journal.undo", {"jid": "1" * 20, "steps": [{"outcome": each}]}) for each in ("pending", "done")
    )
    assert (preview.outcome, preview.undoes, undo.outcome, undo.undoes) == ("pending", None, "changed", "1" * 20)
    assert summary("drift.repair", [{"repaired": True, "sls": "a"}]).outcome == "changed"
    assert summary("drift.repair", []).outcome == "unchanged"


def test_who_asked_and_the_whole_that_a_job_is_part_of():
    record = {"fun": "state.sls", "arg": salt_arguments(["a"], {"orchestration_jid": "7"}), "user": "ann"}
    assert Asked.of(JID, record) == Asked("state.sls", "states", "ann", "7", ("a",))
    assert Asked.of(JID, record | {"metadata": {"rollout": "8"}}).run == "8"
    assert Asked.of(JID, {"fun": "cmd.run", "metadata": {"orchestration": "9"}}).run == "9"


def test_compound_commands_and_orchestrations():
    both = Asked.of(JID, {"fun": ["grains.item", "state.apply"], "arg": [["a"], []]})
    assert summarise(both, "done", 0, {"grains.item": {}, "state.apply": run(CHANGED)}).outcome == "changed"
    only_failures = (False, {"out": "highstate", "ret": {"web": run(FAILED)}})
    value = {"data": {"hq": run(only_failures)}, "outputter": "highstate", "retcode": 1}
    found = summarise(Asked.of(JID, {"fun": "runner.state.orch"}), "done", 0, value)
    assert (found.outcome, found.changed, found.failed) == ("failed", 0, 1)


def test_every_function_that_returns_states_is_known(sandbox):
    catalog = sandbox.context().catalog
    for kind, prefix in (("modules", ""), ("runners", "runner.")):
        names = {prefix + name for name in catalog.names(kind, "state") if catalog.get(kind, name).out == "highstate"}
        assert names
        assert names <= KINDS.keys()


KEYS = "result changes states steps total jid outcome data outputter out ret sls __sls__ a_|-b_|-c_|-d state.apply"
ANYTHING = st.recursive(
    st.sampled_from([None, True, False, 0, 1 << 70, "", "done", "highstate", b"x", JID]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
    max_leaves=12,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(ANYTHING)
def test_whatever_a_minion_sends_gets_a_summary_that_can_be_stored(value):
    for fun in ("state.apply", "state.plan", "journal.undo", "drift.repair", "runner.state.orch", ["state.apply", "a"]):
        found = summarise(Asked.of(JID, {"fun": fun}), "failed", 1, value)
        assert found.outcome == "failed"
        assert Summary.from_fields(unpack(pack(found))) == found
