"""`mod_aggregate` saves calls, and changes neither what is done nor which states fail or react."""

import os

import pytest

MODULE = """
import os

def present(name, also=(), **kwargs):
    names = [name, *also]
    missing = [each for each in names if not os.path.exists(f"@WORK@/{each}")]
    if missing and not __opts__["test"]:
        with open("@WORK@/calls", "a") as calls:
            print("+".join(missing), file=calls)
        if "raises" in names:
            raise OSError("no")
        if "bad" in names:
            return dict(name=name, result=False, changes={}, comment="")
        for each in missing:
            os.mkdir(f"@WORK@/{each}")
    return dict(name=name, result=True, changes=dict.fromkeys(missing, "made"), comment="")

def mod_aggregate(low, chunks, running):
    for chunk in chunks:
        if chunk["name"] != low["name"] and not chunk.get("__agg__"):
            chunk["__agg__"] = True
            low.setdefault("also", []).append(chunk["name"])
    return low
"""


def apply(sandbox, states, **settings):
    sandbox.configure(**settings)
    sandbox.write("states/_states/batch.py", MODULE)
    sandbox.call("saltutil.sync_states")
    lines = (f"{each}: batch.present" if ":" not in each else each for each in states.split("; "))
    results = sandbox.apply("\n".join(lines))
    calls = (sandbox.work / "calls").read_text().split()
    outcomes = {key: (each["result"], each.get("__state_ran__")) for key, each in results.items()}
    return calls, outcomes, sorted(os.listdir(sandbox.work))


@pytest.mark.parametrize(
    ("states", "calls"),
    [
        ("a; b; c", "a+b+c"),
        ("a; b; t: test.nop; c; d", "a+b c+d"),
        ("a; bad; c", "a+bad+c a bad c"),
        ("a; raises", "a+raises a raises"),
        ("a; b: {batch.present: [onlyif: 'false']}; c", "a c"),
        ("a; b: {batch.present: [aggregate: False]}; c", "a b c"),
        ("a; b; c; t: {test.nop: [onchanges: [c]]}", "a+b c"),
        ("a; b; t: {test.nop: [listen: [a]]}", "a b"),
        ("f: test.fail_without_changes; a; b: {batch.present: [require: [f]]}", "a"),
        ("t: test.nop; a: {batch.present: [require: [t]]}; b: {batch.present: [require: [t]]}", "a+b"),
    ],
)
def test_a_run_ends_as_it_does_one_by_one(sandbox, tmp_path, states, calls):
    made, *ending = apply(sandbox, states, state_aggregate=True)
    assert made == calls.split()
    assert ending == list(apply(type(sandbox)(tmp_path / "alone"), states)[1:])


@pytest.mark.parametrize(
    ("first", "settings", "calls"),
    [
        ("a", {}, ["a", "b"]),
        ("a", {"state_aggregate": ["pkg"]}, ["a", "b"]),
        ("a", {"state_aggregate": ["batch"]}, ["a+b"]),
        ("a", {"state_aggregate": True, "failhard": True}, ["a", "b"]),
        ("a: {batch.present: [aggregate: True]}", {}, ["a+b"]),
    ],
)
def test_it_happens_only_when_asked_for(sandbox, first, settings, calls):
    assert apply(sandbox, f"{first}; b", **settings)[0] == calls
