from tests.support.calls import answer, answers


@answers(
    {
        "data.keys": ["release", "owner"],
        "data.values": [41, "ann"],
        "data.has_key owner": True,
        "data.has_key other": False,
        "data.cas release 42 40": False,
        "data.pop other none": "none",
    }
)
def test_what_changes_nothing(sandbox, line, expected):
    sandbox.call("data.dump", held := {"release": 41, "owner": "ann"})
    assert answer(sandbox, line) == expected and sandbox.call("data.items") == held


def test_edits(sandbox):
    sandbox.call("data.dump", {"release": 41, "owner": "ann"})
    assert (answer(sandbox, "data.cas release 42 41"), answer(sandbox, "data.pop owner")) == (True, "ann")
    assert sandbox.call("data.items") == {"release": 42}
