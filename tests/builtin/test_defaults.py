from tests.support.calls import answer, answers


@answers(
    {
        "defaults.merge '{a: {x: 1}, l: [1]}' '{a: {y: 2}, l: [2]}'": {"a": {"x": 1, "y": 2}, "l": [2]},
        "defaults.merge '{l: [1]}' '{l: [2]}' merge_lists=True": {"l": [1, 2]},
    }
)
def test_merging(sandbox, line, expected):
    assert answer(sandbox, line) == expected


def test_a_copy_shares_nothing(sandbox):
    original = {"a": [1]}
    sandbox.call("defaults.deepcopy", original)["a"].append(2)
    assert sandbox.call("defaults.deepcopy", original) == {"a": [1]}
