import pytest

from natron.data.secrets import GUARDED
from natron.errors import CompileError, ConfigError
from natron.node.pillar import master_tops, render_pillar
from tests.support.sources import Repo, master_opts, run_runner
from tests.support.web import running_web


def render(sandbox, *sources, minion_id="web1", pillarenv=None, **settings):
    opts = master_opts(sandbox, ext_pillar=list(sources), **settings)
    return render_pillar(opts, minion_id, {"role": "a b"}, pillarenv=pillarenv)


def test_sources_merge_in_order_after_or_before_the_files(sandbox):
    sandbox.write("pillar/top.sls", "base: {'*': [a]}")
    sandbox.write("pillar/a.sls", "{k: file, saw: {{ pillar.get('id', 'nothing') }} }")
    sources = {"cmd_json": """echo '{"id": "%s", "k": "json"}'"""}, {"cmd_yaml": "echo 'k: yaml'"}
    assert render(sandbox, *sources) == ({"k": "yaml", "saw": "nothing", "id": "web1"}, [], [], {})
    assert render(sandbox, *sources, ext_pillar_first=True).data == {"k": "file", "saw": "web1", "id": "web1"}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"cmd_json": "echo down >&2; exit 3"}, "down"),
        ({"cmd_json": "echo nonsense"}, "not JSON"),
        ({"cmd_yaml": "echo '[1]'"}, "not a dictionary"),
        ({"cmd_jsno": "true"}, "Did you mean 'cmd_json'"),
        ({"file_tree": {"root_dir": "absent"}}, "not a directory"),
        ({"stack": "/absent/stack.cfg"}, "no config file"),
    ],
)
def test_a_source_that_fails_is_an_error(sandbox, source, message):
    [error] = render(sandbox, source).errors
    assert message in error


def test_an_id_stays_text_in_a_command(sandbox):
    assert "NATRON_MINION_ID" in render(sandbox, {"cmd_yaml": "echo id: %s"}, minion_id="a; b").errors[0]
    assert render(sandbox, {"cmd_yaml": 'echo "id: $NATRON_MINION_ID"'}, minion_id="a; b").data == {"id": "a; b"}


def test_only_listed_sources_can_be_asked_for(sandbox):
    assert "on_demand_ext_pillar" in sandbox.call("pillar.ext", "cmd_yaml: 'echo k: 1'")["_errors"][0]
    sandbox.configure(on_demand_ext_pillar=["cmd_yaml"])
    assert sandbox.call("pillar.ext", "cmd_yaml: 'echo k: 1'", unmask=True) == {"k": 1}


def test_file_tree(sandbox):
    files = {"hosts/web1/a/f": b"host\n", "hosts/web1/a/keep": b"k\n", "hosts/web1/bin": b"\xff", "hosts/db1/x": b"x"}
    for path, content in {**files, "nodegroups/web/a/f": b"group", "nodegroups/web/a/g": b"group"}.items():
        sandbox.write(f"pillar/files/{path}", content)
    source = {"file_tree": {"root_dir": "files", "keep_newline": ["a/k*"]}}
    expected = {"a": {"f": "host", "g": "group", "keep": "k\n"}, "bin": b"\xff"}
    assert render(sandbox, source, nodegroups={"web": "web*"}) == (expected, [], [], {})
    assert render(sandbox, source, minion_id="*").data == {}
    sandbox.write("pillar/files/hosts/db1/x", "id: {{ grains.id }}")
    templated = {"file_tree": {"root_dir": "files", "template": True}}
    assert render(sandbox, templated, minion_id="db1").data == {"x": {"id": "db1"}}


def test_stack(sandbox):
    config = sandbox.write("stack/stack.cfg", "core.yml\n# comment\nx/*.yml\nnone.yml\n{{ minion_id }}.yml\n")
    sandbox.write("stack/core.yml", "{l: [1], m: [1], r: [1, 2], d: {a: 1, b: 2}, o: {a: 1}, f: {a: 1, l: [1]} }")
    sandbox.write(
        "stack/x/1.yml",
        """
        l: [3]
        m: [{__: merge-first}, 3]
        r: [{__: remove}, 1]
        d: {__: remove, a: null}
        o: {__: overwrite, z: {__: overwrite, y: 1} }
        f: {__: merge-first, a: 2, b: 3, l: [2]}
        """,
    )
    sandbox.write("stack/web1.yml", "seen: [{{ stack.l }}, {{ __grains__.id }}, {{ __salt__['grains.get']('role') }}]")
    lists = {"l": [1, 3], "m": [3, 1], "r": [2], "seen": [[1, 3], "web1", "a b"]}
    expected = lists | {"d": {"b": 2}, "o": {"z": {"y": 1}}, "f": {"a": 1, "l": [2, 1], "b": 3}}
    assert render(sandbox, {"stack": config}) == (expected, [], [], {})
    assert render(sandbox, {"stack": {"grains:role": {"a b": config, "db": "/absent"}}}).data == expected


def test_http_json(sandbox):
    with running_web(sandbox.root) as web:
        web.routes["/web1/a%20b"] = b'{"k": 1}'
        source = {"http_json": {"url": f"{web.url}/%s/<role>", "with_grains": True, "username": "me", "password": "pw"}}
        assert render(sandbox, source, ca_bundle=web.ca_bundle) == ({"k": 1}, [], [], {})
        assert web.requests[0].headers["authorization"] == "Basic bWU6cHc="
        assert "HTTP 404" in render(sandbox, source, minion_id="db1", ca_bundle=web.ca_bundle).errors[0]


def test_a_users_own_source(sandbox):
    source = """
        import salt.loader

        def ext_pillar(minion_id, pillar, **mapping):
            match = salt.loader.matchers(dict(__opts__, grains=__grains__))["compound_match.match"]
            pillar["edited"] = pillar["k"] + 1
            return {"dc": next(name for target, name in mapping.items() if match(target)), "id": minion_id}
    """
    sandbox.write("ext/pillar/dc.py", source)
    sandbox.write("ext/pillar/broken.py", "import absent_library")
    sources, ext = ({"cmd_yaml": "echo k: 1"}, {"dc": {"db*": "east", "web*": "west"}}), sandbox.root / "ext"
    expected = {"k": 1, "edited": 2, "dc": "west", "id": "web1"}
    assert render(sandbox, *sources, extension_modules=ext) == (expected, [], [], {})
    assert render(sandbox, *sources, module_dirs=[ext]).data == expected
    assert "absent_library" in render(sandbox, {"broken": {}}, extension_modules=ext).errors[0]


def test_master_tops(sandbox):
    classifier = sandbox.write("classify", '#!/bin/sh\necho "{environment: base, classes: {$1: null, common: null}}"')
    classifier.chmod(0o755)
    sandbox.write("ext/tops/own.py", "def top(**kwargs): return {'base': ['common', kwargs['grains']['role']]}")
    opts = master_opts(
        sandbox, master_tops={"ext_nodes": classifier, "own": True}, extension_modules=sandbox.root / "ext"
    )
    assert master_tops(opts, "web1", {"role": "web"}) == {"base": ["web1", "common", "web"]}
    with pytest.raises(CompileError, match="ext_nodes failed"):
        master_tops(master_opts(sandbox, master_tops={"ext_nodes": "false"}), "web1", {})


def test_sdb(sandbox, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "hunter2")
    files = [sandbox.write("one.yaml", "a: {b: 1, c: 1}"), sandbox.write("two.yaml", "a: {c: 2}")]
    profiles = {"osenv": {"driver": "env"}, "files": {"driver": "yaml", "files": files}}
    sandbox.configure(**profiles)
    assert [sandbox.call("sdb.get", uri) for uri in ("sdb://files/a", "sdb://files/x", "text")] == [
        {"b": 1, "c": 2},
        None,
        "text",
    ]
    assert len(sandbox.call("sdb.get_or_set_hash", "sdb://osenv/UNSET_SO_FAR", 12)) == 12
    with pytest.raises(ConfigError, match="no sdb profile 'typo'"):
        sandbox.call("sdb.get", "sdb://typo/a")
    sandbox.write("pillar/top.sls", "base: {'*': [a]}")
    sandbox.write("pillar/a.sls", "k: {{ salt['sdb.get']('sdb://osenv/DB_PASSWORD') }}")
    assert render(sandbox, **profiles) == ({"k": "hunter2"}, [], [f"{GUARDED}hunter2", "hunter2"], {})
    assert run_runner(master_opts(sandbox, **profiles), "sdb.get", "sdb://files/a:b").value == 1


@pytest.fixture
def repo(sandbox):
    repo = Repo(sandbox.root / "repo")
    repo.commit({"p/top.sls": "{{ saltenv }}: {'*': [a]}", "p/a.sls": "{k: base, base: 1}"})
    repo.commit({"p/a.sls": "k: dev"}, branch="dev")
    return repo


@pytest.mark.system
def test_git_branches_are_environments(sandbox, repo):
    both = {"git": [f"master {repo.url}", f"dev {repo.url}"]}
    assert render(sandbox, both, git_pillar_root="p") == ({"k": "dev", "base": 1}, [], [], {})
    assert render(sandbox, both, git_pillar_root="p", pillarenv="base").data == {"k": "base", "base": 1}
    renamed = {"git": [{f"dev {repo.url}": [{"env": "prod"}, {"root": "p"}]}]}
    assert render(sandbox, renamed, pillarenv="prod").data == {"k": "dev"}
    following = {"git": [{f"__env__ {repo.url}": [{"root": "p"}, {"fallback": "dev"}]}]}
    assert [render(sandbox, following, pillarenv=env).data["k"] for env in (None, "dev", "qa")] == [
        "base",
        "dev",
        "dev",
    ]
    assert "no branch or tag 'main'" in render(sandbox, {"git": [f"main {repo.url}"]}).errors[0]


@pytest.mark.system
def test_git_remotes_share_files_and_follow_updates(sandbox, repo):
    tops = Repo(sandbox.root / "tops")
    tops.commit({"top.sls": "base: {'*': [app.a]}"})
    source = {"git": [tops.url, {f"dev {repo.url}": [{"env": "base"}, {"root": "p"}, {"mountpoint": "app"}]}]}
    assert render(sandbox, source) == ({"k": "dev"}, [], [], {})
    repo.commit({"p/a.sls": "k: new"})
    outcome = run_runner(master_opts(sandbox, ext_pillar=[source]), "git_pillar.update")
    assert outcome.value == {f"master {tops.url}": None, f"dev {repo.url}": True}
    assert render(sandbox, source).data == {"k": "new"}
