from tests.support.calls import answer, answers


@answers(
    {
        "grains.equals rack 4": True,
        "grains.equals rack 5": False,
        "grains.has_value empty": True,
        "grains.has_value other": False,
    }
)
def test_answers(sandbox, line, expected):
    sandbox.configure(grains={"rack": 4, "empty": ""})
    assert answer(sandbox, line) == expected


def test_edits_reach_the_file(sandbox):
    assert answer(sandbox, "grains.setvals '{a: 1, b: 2, c: 3}'") == {"a": 1, "b": 2, "c": 3}
    assert (
        answer(sandbox, "grains.delval a")["result"] and answer(sandbox, "grains.delval b destructive=True")["result"]
    )
    assert (sandbox.config_dir / "grains").read_text() == "a: null\nc: 3\n"
