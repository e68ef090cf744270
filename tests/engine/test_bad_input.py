"""A broken tree gives one message with its file and line, a failing status, and changes nothing."""

import pytest

FIRST = "@WORK@/touched: file.managed\n"
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 8)}]\n" for n in range(1, 12)
)
BROKEN = {
    "yaml": ("a:\n  test.nop:\n    - name: b: c\n", 4, "Invalid YAML"),
    "tab": ("a:\n\ttest.nop\n", 3, "spaces"),
    "jinja syntax": ("\n{% if %}\n", 3, "Jinja syntax"),
    "undefined": ("a: {{ nope }}\n", 2, "'nope' is undefined"),
    "unknown function": ("{{ salt['test.pign']() }}\n", 2, "Did you mean 'test.ping'"),
    "missing include": ("include:\n  - nope\n", 3, "No matching sls"),
    "missing requisite": ("nginx: test.nop\na:\n  test.nop:\n    - require:\n      - test: ngnix\n", 6, "'nginx'"),
    "cycle": ("a: {test.nop: [require: [b]]}\nb: {test.nop: [require: [a]]}\n", 2, "test: b (main.sls:3)"),
    "repeated id": ("a: test.nop\na: test.nop\n", 3, "Conflicting ID"),
    "no list": ("a:\n  test.nop:\n", 3, "Remove the colon"),
    "no colon": ("a:\n  test.nop:\n    - name b\n", 4, "not an argument"),
    "extend": ("extend:\n  nope: {test: []}\n", 3, "Cannot extend"),
    "alias bomb": (BOMB, 8, "aliases expand"),
    "macro recursion": ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}\n", 2, "recurs"),
    "include recursion": ("{% include 'main.sls' %}\n", 2, "recurs"),
    "import from above": ("{% include '../conf/minion' %}\n", 2, "no template"),
}


@pytest.mark.parametrize(("text", "line", "cause"), BROKEN.values(), ids=BROKEN)
def test_a_broken_sls(sandbox, text, line, cause):
    sandbox.write("states/main.sls", FIRST + text)
    outcome = sandbox.run("state.apply", "main")
    [message] = outcome.value
    assert outcome.retcode == 1
    assert message.startswith(f"main.sls:{line}:")
    assert cause.lower() in message.lower()
    assert not list(sandbox.work.iterdir())


def test_the_include_chain_leads_back_to_the_top_file(sandbox, write):
    write("top", "base:;   '*':;     - outer")
    write("outer", "include:;   - inner")
    write("inner", "a: OK; b: {{ nope }}")
    [message] = sandbox.call("state.apply")
    assert message.index("inner.sls:2") < message.index("outer.sls:2") < message.index("top.sls:3")


def test_a_broken_pillar_stops_the_run(sandbox):
    sandbox.write("pillar/top.sls", "base: {'*': [p]}")
    sandbox.write("pillar/p.sls", "a: [")
    outcome = sandbox.run("state.single", "file.managed", str(sandbox.work / "f"))
    assert (outcome.retcode, list(sandbox.work.iterdir())) == (5, [])
    assert "p.sls" in outcome.value[1]


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ("file.manged: []", "Did you mean 'file.managed'"),
        ("file.managed: [name: @WORK@/f, source: salt://nope]", "salt://nope not found"),
        ("file.managed: [name: @WORK@/f, source: salt://../conf/minion]", "../conf/minion"),
        ("file.managed: [name: @WORK@/f, source: salt://broken, template: jinja]", "broken:2"),
        ("file.managed: [name: @WORK@/f, contents: x, mode: 999]", "octal"),
        ("file.managed: [name: @WORK@/f, contents: x, user: no-such-user]", "no-such-user"),
        ("file.managed: [name: relative]", "absolute path"),
        ("file.replace: [name: @WORK@/f, pattern: '(', repl: x]", "Invalid regular expression"),
    ],
)
def test_a_broken_state_fails_with_its_dependants_only(sandbox, state, cause):
    kept = sandbox.write("work/f", "old\n")
    sandbox.write("states/broken", "fine\n{{ nope }}\n")
    results = sandbox.apply(f"a: {{{state}}}\nb: {{test.nop: [require: [a]]}}\nc: test.nop")
    assert [each["result"] for each in results.values()] == [False, False, True]
    assert cause in results["a"]["comment"]
    assert (kept.read_text(), list(sandbox.work.iterdir())) == ("old\n", [kept])


SAVED_AS = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "bom and crlf": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
    "no last newline": lambda data: data.rstrip(b"\n"),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_a_tree_reads_the_same_however_it_was_saved(sandbox, save):
    for path, text in {
        "conf/grains": "role: web\n",
        "pillar/top.sls": "base:\n  '*': [p]\n",
        "pillar/p.sls": "#!yaml\nmotto: |\n  one\n  two\nend: 1\n",
        "states/top.sls": "base:\n  'G@role:web':\n    - main\n",
        "states/defaults.yaml": "port: 80\n",
        "states/map.jinja": "{% import_yaml 'defaults.yaml' as settings %}\n",
        "states/main.sls": "#!jinja|yaml\n{% from 'map.jinja' import settings %}\na:\n  test.show_notification:\n"
        "    - text: |\n        {{ settings.port }}\n        {{ pillar.motto | json }}\n    - name: n\n",
    }.items():
        sandbox.write(path, save(text.encode()))
    [result] = sandbox.call("state.apply").values()
    assert result["comment"] == '80\n"one\\ntwo\\n"\n'


def test_showing_the_low_chunks_also_finds_a_missing_requisite(sandbox, write):
    write("main", "a: {OK: [require: [nope]]}")
    assert "does not exist" in sandbox.call("state.show_low_sls", "main")[0]


def test_a_dot_in_a_file_name_is_explained(sandbox, write):
    write("v1.2", "a: OK")
    assert "stands for a folder" in sandbox.call("state.apply", "v1.2")[0]
