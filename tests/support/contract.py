"""The one test that every state goes through, whatever it manages.

    EXAMPLES = [
        Example("group.present", "ops", {"gid": 4000}, shown_by="getent group ops || true"),
        Example("group.absent", "old", setup="groupadd old", shown_by="getent group old || true"),
    ]

    @examples(EXAMPLES)
    def test_the_contract(root, example):
        check_contract(root, example)

`tests/contract/test_coverage.py` fails for a registered state that is in no file's `EXAMPLES` or `CANNOT_RUN`.
"""

import contextlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from types import SimpleNamespace

import pytest

from natron.engine.drift import baseline_folder
from natron.engine.journal.log import UNDECLARED
from natron.sdk.registry import resources_of


@dataclass(frozen=True)
class Example:
    """One use of a state that has something to do after the shell script `setup`."""

    function: str
    name: str
    arguments: Mapping = field(default_factory=dict)
    setup: str = ""
    shown_by: str = ""
    """A script, made of the system's own tools, whose output the state alters and an undo brings back."""
    irreversible: str = ""
    """Words of the reason that the state gives for why it cannot be undone, or not wholly."""
    repeats: bool = False
    """It acts on every run, as a command does."""
    idle: bool = False
    """It only checks, or waits for a `watch`, so it never has a change of its own."""
    takes_any: bool = False
    """Every further argument has a use, as a variable or a setting, so none is unknown."""
    unwatched: bool = False
    """Its state has a resource that is watched, but what this example changes is not a part of that."""
    label: str = ""


def examples(listed):
    ids = [f"{each.function}{'-' * bool(each.label)}{each.label}" for each in listed]
    return pytest.mark.parametrize("example", listed, ids=ids)


def check_contract(machine, example):
    """A dry run alters nothing and predicts the run and its reactions. A second run is quiet, and undo restores.

    The run leaves no drift, and what undo restores behind the back of the drift watch is drift.
    """
    if example.setup:
        machine.sh(example.setup)
    sls, show = _with_reactions(example), lambda: machine.sh(example.shown_by)
    assert example.shown_by or example.idle, "nothing would show that the state did its work"
    before = show()
    with machine.unaltered():
        predicted = machine.apply(sls, test=True)
        _check_slips(machine, example)
    assert show() == before, "the dry run altered it"
    if not _should_be_watched(example):
        _check_run(machine, example, sls, predicted, machine.apply(sls), before)
        return
    with _drift_watch(machine):
        applied = machine.apply(sls)
        watched, drifted = machine.call("drift.watched"), machine.call("drift.status")
    try:
        _check_run(machine, example, sls, predicted, applied, before)
        assert watched and not drifted, f"it is not watched, or has drifted at once: {drifted}"
        with _drift_watch(machine):
            assert example.irreversible or machine.call("drift.status"), "taking it back was not seen as drift"
    finally:
        machine.sh(f"rm -rf {_baseline(machine)}.aside")


def _baseline(machine):
    return baseline_folder(SimpleNamespace(paths=SimpleNamespace(state=machine.call("config.get", "state_dir"))))


@contextlib.contextmanager
def _drift_watch(machine):
    """The baseline is put aside in between, since a run with the watch off would drop it."""
    baseline = _baseline(machine)
    machine.sh(f"test ! -d {baseline}.aside || mv {baseline}.aside {baseline}")
    machine.configure(drift="report")
    try:
        yield
    finally:
        machine.configure(drift=None)
        machine.sh(f"test ! -d {baseline} || mv {baseline} {baseline}.aside")


def _should_be_watched(example):
    if example.idle or example.repeats or example.unwatched:
        return False
    family, _, function = example.function.partition(".")
    low = {"state": family, "fun": function, "__id__": "subject", "name": example.name, **example.arguments}
    return any(each.drift != "never" for each in resources_of(None, low))


def _check_run(machine, example, sls, predicted, applied, before):
    show = partial(machine.sh, example.shown_by)
    assert applied["subject"]["result"] is True, applied["subject"]
    if example.idle:
        assert predicted["subject"]["result"] is True, predicted["subject"]
        assert _changing(predicted) == _changing(applied) == set()
        assert show() == before
        return
    assert predicted["subject"]["result"] is None, f"the dry run predicted nothing: {predicted['subject']}"
    assert applied["subject"]["changes"], f"the real run reported no change: {applied['subject']}"
    assert _changing(predicted) == _changing(applied) == _ALL
    after, jid = show(), machine.call("journal.runs")[0]["jid"]
    assert after != before, f"`{example.shown_by}` does not show the change"
    if not example.repeats:
        with machine.unaltered():
            for again in (machine.apply(sls, test=True), machine.apply(sls)):
                assert again["subject"]["result"] is True and not _changing(again), f"not settled: {again['subject']}"
        assert show() == after
    _check_undo(machine, example, jid, before)


def _check_slips(machine, example):
    def preview(argument):
        slipped = replace(example, arguments={**example.arguments, argument: 1})
        return machine.apply(_with_reactions(slipped, only=example.arguments.get("require_in", ())), test=True)[
            "subject"
        ]

    result = preview("unles")
    assert result["result"] is False and "'unless'" in result["comment"], f"a misspelt guard did not stop it: {result}"
    if not example.takes_any and not example.arguments.get("template"):
        result = preview("frobnicate")
        assert "frobnicate" in f"{result['comment']} {result.get('warnings')}", f"an argument was dropped: {result}"


def _check_undo(machine, example, jid, before):
    undone = machine.call("journal.undo", jid or "last")
    left = [step["reason"] for step in undone["steps"] if step["outcome"] != "done"]
    if example.irreversible:
        assert any(example.irreversible in reason for reason in left) and UNDECLARED not in left, undone
    else:
        assert undone["status"] == "undone" and not left, undone
        assert machine.sh(example.shown_by) == before, undone


_ALL = {"subject", "prereq", "onchanges", "watch", "listener_listen"}


def _with_reactions(example, only=None):
    arguments = [{key: value} for key, value in {"name": example.name, **example.arguments}.items()]
    states = {
        "prereq": {"test.succeed_with_changes": [{"prereq": ["subject"]}]},
        "subject": {example.function: arguments},
        "onchanges": {"test.succeed_with_changes": [{"onchanges": ["subject"]}]},
        "watch": {"test.nop": [{"watch": ["subject"]}]},
        "listen": {"test.nop": [{"listen": ["subject"]}]},
    }
    kept = {key: state for key, state in states.items() if only is None or key in ("subject", *only)}
    return f"#!json\n{json.dumps(kept)}"


def _changing(results):
    return {state for state, result in results.items() if result["changes"] or result["result"] is None}
