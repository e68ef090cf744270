import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.config import Config
from natron.data.yamlio import Ordered
from natron.output import OUTPUTTERS, display, format_output


def settings(**changed):
    return Config(changed, "minion", None)


def state(number, state_id, result, changes, name=None, **more):
    timing = {"start_time": "10:00:00.123456", "duration": 1.5, "__run_num__": number}
    body = {"result": result, "changes": changes, "comment": "one\ntwo", **timing, **more}
    return {f"file_|-{state_id}_|-{name or state_id}_|-managed": body}


RUN = state(1, "b", True, {"diff": "x\ny"}, "/b") | state(0, "a", True, {}) | state(2, "c", False, {})


def test_highstate_in_changes_mode():
    run = state(1, "b", None, {"diff": "x\ny"}, "/b") | state(0, "a", True, {})
    assert format_output({"web": run}, "highstate", settings(state_output="changes")).splitlines() == [
        "web:",
        "  Name: a - Function: file.managed - Result: Clean - Started: 10:00:00.123456 - Duration: 1.5 ms",
        "----------",
        "          ID: b",
        "    Function: file.managed",
        "        Name: /b",
        "      Result: None",
        "     Comment: one",
        "              two",
        "     Started: 10:00:00.123456",
        "    Duration: 1.5 ms",
        "     Changes:   ",
        "              ----------",
        "              diff:",
        "                  x",
        "                  y",
        "",
        "Summary for web",
        "------------",
        "Succeeded: 2 (unchanged=1, changed=1)",
        "Failed:    0",
        "------------",
        "Total states run:     2",
        "Total run time:   3.000 ms",
    ]


@pytest.mark.parametrize(
    ("opts", "blocks", "lines"),
    [
        ({}, "abc", ""),
        ({"state_output": "terse_id"}, "", "abc"),
        ({"state_output": "mixed_id"}, "c", "ab"),
        ({"state_verbose": False}, "bc", ""),
        ({"state_output": "filter", "state_output_exclude": "True", "state_output_terse": [False]}, "", "c"),
    ],
)
def test_modes_choose_what_is_shown_but_not_what_is_counted(opts, blocks, lines):
    text = format_output({"web": RUN}, "highstate", settings(**opts)).splitlines()
    assert "".join(line[-1] for line in text if " ID: " in line) == blocks
    assert "".join(line.split()[1] for line in text if line.startswith("  Name: ")) == lines
    assert "Total states run:     3" in text


def test_an_orchestration_shows_each_minions_run():
    outer = state(0, "step", True, {"out": "highstate", "ret": {"web": RUN}})
    text = format_output({"data": {"master": outer}, "outputter": "highstate"}, "highstate", settings())
    assert "\n              Summary for web\n" in text and "\nSummary for master\n" in text


@pytest.mark.parametrize(
    ("out", "data", "text"),
    [
        ("highstate", {"w": ["bad"]}, "w:\n    Data failed to compile:\n----------\n    bad"),
        ("highstate", {"w": {"not": "states"}}, "w:\n    ----------\n    not:\n        states"),
        ("nested", {"w": ["a\nb", [1], None]}, "w:\n    - a\n      b\n    |_\n      - 1\n    - None"),
        ("txt", {"w": "a\nb", "x": [1]}, "w: a\nw: b\nx: [1]"),
        ("yaml", {"w": {"b": "yes", "a": [1]}}, "w:\n  a:\n  - 1\n  b: 'yes'"),
        ("yaml", {"w": Ordered(b=1, a=2)}, "w:\n  a: 2\n  b: 1"),
        ("json", {"w": b"\xc3\xa9"}, '{\n    "w": "é"\n}'),
        ("newline_values_only", {"w": ["a", "b"], "x": 1}, "a\nb\n1"),
        ("key", {"minions_pre": ["b"], "minions": {"a": "ff"}}, "Accepted Keys:\na:  ff\nUnaccepted Keys:\nb"),
        ("table", [{"a_b": 1}], "-------\n| A B |\n-------\n|  1  |\n-------"),
        ("quiet", {"w": 1}, ""),
    ],
)
def test_layouts(out, data, text):
    assert format_output(data, out, settings()) == text


@pytest.mark.parametrize("out", OUTPUTTERS)
def test_a_minions_control_characters_never_reach_a_terminal(out, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    raw = "a\x1b]0;title\x07\x9b2J\x08\rb"
    for value in (raw, {raw: [raw]}, state(0, raw, False, {raw: raw}, comment=raw, warnings=[raw], start_time=raw)):
        for mode in ("full", "terse"):
            display({raw: value}, settings(color=False, state_output=mode), out)
    assert not set(capsys.readouterr().out) & set("\x1b\x07\x9b\x08\r")


@pytest.mark.parametrize(("terminal", "opts", "coloured"), [(1, {}, 1), (0, {}, 0), (0, {"force_color": True}, 1)])
def test_colour_is_for_terminals(terminal, opts, coloured, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    display({"w": True}, settings(**opts))
    assert ("\x1b[0;36mw\x1b[0;0m:" in capsys.readouterr().out) == coloured


def test_an_output_file_is_replaced_once_and_then_gains_each_return(tmp_path):
    (path := tmp_path / "out").write_text("old\n")
    for minion in "ab":
        display({minion: 1}, settings(output="txt", output_file=str(path)))
    assert path.read_text() == "a: 1\nb: 1\n"


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)


@given(VALUES)
def test_every_outputter_takes_any_return_and_json_keeps_it(value):
    texts = {out: format_output({"w": value}, out, settings()) for out in OUTPUTTERS}
    assert json.loads(texts["json"]) == {"w": value}


def test_a_step_counts_as_changed_only_if_a_minion_changed():
    def step(returned):
        return {"result": False, "changes": {"out": "highstate", "ret": {"w": returned}}}

    inner = {"test_|-a_|-a_|-nop": {"result": False, "changes": {"a": 1}}}
    steps = {"salt_|-x_|-x_|-state": step(["No matching sls"]), "salt_|-y_|-y_|-state": step(inner)}
    assert "Succeeded: 0 (changed=1)" in format_output({"hq": steps}, "highstate", settings(state_output="terse"))


def test_a_failed_jobs_message_is_not_green():
    assert "\x1b[0;31m    It was killed" in format_output(
        {"a": "It was killed"}, "highstate", settings(), color=True, retcode=1
    )


def test_compressed_states_keep_every_failure_and_warning():
    run = state(0, "a", False, {}, "/x", comment="No space") | state(1, "a", False, {}, "/y", warnings=["Misspelt"])
    text = format_output({"web": run}, "highstate", settings(state_compress_ids=True))
    assert [word in text for word in ("a (2)", "No space", "two", "Misspelt")] == [True] * 4


@pytest.mark.parametrize("odd", [1.5, float("nan"), "\udc80", 10**30, "é\n", {}, []])
def test_a_large_return_is_laid_out_as_a_small_one_is(sandbox, odd):
    data = {"rows": [{"n": number, "text": "x" * 100} for number in range(4000)], "odd": odd}
    assert format_output(data, "json", sandbox.context().opts) == json.dumps(data, indent=4, ensure_ascii=False)
