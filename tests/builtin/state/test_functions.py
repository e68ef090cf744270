import json

import pytest

from natron.cli.main import main
from natron.data.secrets import Secrets
from tests.support.calls import answer, answers


@pytest.fixture
def tree(sandbox):
    sandbox.write("states/top.sls", "base: {'*': [web]}")
    sandbox.write("states/web.sls", "dir: {file.directory: [name: @WORK@/d]}\nafter: {test.nop: [require: [dir]]}")
    sandbox.write("states/spare.sls", "spare: test.nop")
    return sandbox


GRAPH = 'digraph states {\n  0 [label="dir\\nfile.directory"];\n  1 [label="after\\ntest.nop"];\n'
GRAPH += '  0 -> 1 [label="require"];\n}'
USAGE = {"used": ["web"], "unused": ["spare", "top"], "count_all": 3, "count_used": 1, "count_unused": 2}


@answers(
    {
        "state.show_states": ["web"],
        "state.show_sls spare": {"spare": {"test": ["nop", {"order": 10000}], "__sls__": "spare", "__env__": "base"}},
        "state.show_state_usage": {"base": USAGE},
        "state.sls_exists web": True,
        "state.sls_exists other": False,
        "state.id_exists dir,after web": True,
        "state.id_exists spare web": False,
        "state.graph web": GRAPH,
        "state.graph_highstate": GRAPH,
        "state.clear_cache": [],
    }
)
def test_looking(tree, line, expected):
    assert answer(tree, line) == expected and not (tree.work / "d").exists()


@answers({"state.test": None, "state.highstate": True, "state.template @STATES@/web.sls": True})
def test_running(tree, line, expected):
    first, _ = answer(tree, line.replace("@STATES@", str(tree.root / "states"))).values()
    assert first["result"] is expected and (tree.work / "d").exists() is bool(expected)


def test_requests_and_pauses(tree):
    tree.call("state.request", "web")
    assert [tree.call("state.clear_request", "default") for _ in range(2)] == [True, False]
    tree.call("state.pause", jid := "2" * 20, "dir", 5)
    assert tree.call("state.get_pauses") == {jid: {"dir": {"duration": 5}}}
    tree.call("state.resume", jid, "dir")
    assert not tree.call("state.get_pauses").get(jid)


def test_only_a_local_call_shows_secrets_and_never_those_that_the_site_guards(sandbox, capfd):
    def shown(sls):
        main(["call", "-c", str(sandbox.config_dir), "--local", "state.show_low_sls", sls, "--out=json"])
        return capfd.readouterr().out

    sandbox.write("pillar/top.sls", "base: {'*': [p]}")
    sandbox.write("pillar/p.sls", "password: hunter2-x9\ndsn: correct-horse")
    sandbox.write("states/named.sls", "a: {test.nop: [comment: {{ pillar.password }}]}")
    sandbox.write("states/marked.sls", "a: {test.nop: [comment: {{ pillar.dsn }}]}")
    sandbox.configure(secret_pillar_keys=["dsn"])
    assert "hunter2-x9" in shown("named") and "**********" in shown("marked")
    assert sandbox.call("state.show_low_sls", "named")[0]["comment"] == "**********"
    low = json.loads(shown("named"))["local"]
    assert "hunter2-x9" not in str(Secrets(["hunter2-x9"]).redact_return("state.show_low_sls", [], {}, low))


def test_a_template_sees_the_words_of_a_local_call(sandbox, capfd):
    sandbox.write("states/a.sls", "a: {test.nop: [comment: {{ [opts.fun, opts.arg] | json }}]}")
    main(["call", "-c", str(sandbox.config_dir), "--local", "state.show_low_sls", "a", "--out=json"])
    assert json.loads(capfd.readouterr().out)["local"][0]["comment"] == ["state.show_low_sls", ["a"]]
