import json
import subprocess
import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.data.merge import merge
from natron.data.secrets import GUARDED, MASK
from natron.node.pillar import pillar_top, render_pillar, trace_pillar
from natron.pillar.inputs import Inputs
from natron.pillar.layers import Layer
from natron.pillar.sls import combine
from tests.support.sources import master_opts

GRAINS = {"os": "Debian", "role": "web"}


def tree(sandbox, top="base: {'*': [a]}", **files):
    for name, text in {"top": top, **files}.items():
        sandbox.write(f"pillar/{name.replace('__', '/')}.sls", text)


def render(sandbox, settings=None, **arguments):
    return render_pillar(master_opts(sandbox, **settings or {}), "web1", GRAINS, **arguments)


def test_a_minion_gets_the_pillar_of_its_real_id_whatever_its_grains_claim(sandbox):
    top = "base: {web1: [a], db1: [b], 'G@id:db1': [b], 'os:Debian': [{match: grain}, c], N@none: [b]}"
    tree(sandbox, top, a="ids: [{{ grains.id }}, {{ opts.id }}, {{ salt['grains.get']('id') }}]", b="b: 1", c="c: 1")
    opts = master_opts(sandbox)
    assert render_pillar(opts, "web1", {**GRAINS, "id": "db1"}) == ({"ids": ["web1"] * 3, "c": 1}, [], [], {})
    assert pillar_top(opts, "web1", GRAINS)[0]["base"]["os:Debian"] == [{"match": "grain"}, "c"]


def test_the_merged_top_shows_a_matcher_where_one_is_written(sandbox):
    tree(sandbox, "base: {'*': [a], 'G@os:Debian': [{match: compound}, a]}", a="a: 1")
    shown = pillar_top(master_opts(sandbox), "web1", GRAINS)[0]
    assert shown == {"base": {"*": ["a"], "G@os:Debian": [{"match": "compound"}, "a"]}}


def test_includes(sandbox):
    a = """
        include:
          - .near
          - users: {key: 'people:admins', defaults: {name: ann}}
          - users: {key: guests, defaults: {name: bob}}
          - a
        near: own
    """
    tree(sandbox, a__init=a, a__near="{near: included, extra: 1}", users="name: {{ name }}")
    expected = {"near": "own", "extra": 1, "people": {"admins": {"name": "ann"}}, "guests": {"name": "bob"}}
    assert render(sandbox) == (expected, [], [], {})
    assert render(sandbox, {"pillar_includes_override_sls": True}).data["near"] == "included"


@pytest.mark.parametrize(
    ("settings", "merged"),
    [
        ({}, {"l": [2], "a": 1}),
        ({"pillar_merge_lists": True}, {"l": [1, 2], "a": 1}),
        ({"pillar_source_merging_strategy": "overwrite"}, {"l": [2]}),
    ],
)
def test_merge_strategies(sandbox, settings, merged):
    tree(sandbox, "base: {'*': [a, b]}", a="k: {l: [1], a: 1}", b="k: {l: [2]}")
    assert render(sandbox, settings).data == {"k": merged}


KEYS = st.sampled_from("abc")
VALUES = st.recursive(
    st.integers(0, 2) | st.lists(st.integers(0, 2)), lambda inner: st.dictionaries(KEYS, inner), max_leaves=5
)


@given(st.lists(st.dictionaries(KEYS, VALUES), max_size=4), st.sampled_from(["recurse", "overwrite"]), st.booleans())
def test_combining_layers_is_merging_them_in_turn_and_changes_none(layers, strategy, lists):
    before, expected = json.dumps(layers), {}
    for layer in layers:
        expected = merge(expected, layer, strategy, lists)
    opts = {"pillar_source_merging_strategy": strategy, "pillar_merge_lists": lists}
    assert combine(opts, [Layer(layer) for layer in layers]).data == expected
    assert json.dumps(layers) == before


def test_environments_and_overrides(sandbox):
    tree(sandbox, a="{env: base, only_base: {x: 1}}")
    sandbox.write("dev/top.sls", "dev: {'*': [a]}")
    sandbox.write("dev/a.sls", "env: {{ saltenv }}")
    roots = {"pillar_roots": {"base": [sandbox.root / "pillar"], "dev": [sandbox.root / "dev"]}}
    assert render(sandbox, roots, override={"only_base": {"y": 2}}).data == {
        "env": "dev",
        "only_base": {"x": 1, "y": 2},
    }
    assert render(sandbox, roots, pillarenv="dev").data == {"env": "dev"}
    assert render(sandbox, roots | {"pillarenv_from_saltenv": True}, saltenv="base").data["env"] == "base"
    assert "dictionary" in render(sandbox, override="text").errors[0]


def test_every_broken_file_is_named_with_its_line(sandbox):
    top = "base:\n  '*':\n    - a\n    - nginz\n    - list\n    - nginx\nqa:\n  '*': [a]"
    tree(sandbox, top, a="include:\n  - b", b="x: 1\ny: {{ absent.key }}", list="- 1", nginx="ok: 1")
    data, (jinja, missing, shape, environment), *_ = render(sandbox)
    assert data == {"ok": 1}
    assert jinja.startswith("b.sls:2: ") and "included from a.sls:2" in jinja
    assert missing.startswith("top.sls:4: ") and "Did you mean 'nginx'" in missing
    assert "does not render to a dictionary" in shape
    assert "no SLS files for the environment 'qa'" in environment


def test_files_saved_on_windows(sandbox):
    tree(sandbox, b"\xef\xbb\xbfbase:\r\n  '*':\r\n    - a", a=b"\xef\xbb\xbf#!yaml\r\nk: |\r\n  x\r\n  y\r\n")
    assert render(sandbox) == ({"k": "x\ny\n"}, [], [], {})


def test_a_template_that_asks_for_the_pillar_does_not_recurse(sandbox):
    tree(sandbox, a="k: {{ salt['pillar.items']() | length }}")
    assert render(sandbox) == ({"k": 0}, [], [], {})


def test_each_key_knows_what_set_it(sandbox):
    tree(sandbox, a="include:\n  - b: {key: app}\napp:\n  port: 81", b="host: h\nport: 80")
    trace = trace_pillar(master_opts(sandbox), "web1", GRAINS, override={"app": {"port": 82}})
    origins = [(str(position), value) for position, value in trace.origins("app", "port")]
    assert origins == [("b.sls:2", 80), ("a.sls:4", 81), ("the pillar argument", 82)]


@pytest.mark.parametrize("changed", ["top.sls", "a/init.sls", "a.sls", "map.jinja", "globbed/new.sls", "optional.sls"])
def test_a_result_is_stale_once_a_file_changes_or_appears(sandbox, changed):
    top = "base: {'*': [a, 'globbed.*'], web1: [{ignore_missing: true}, optional]}"
    template = "{% from 'map.jinja' import n %}\nk: [{{ n }}, {{ grains.os }}, {{ salt['grains.get']('rack', 0) }}]"
    tree(sandbox, top, a__init=template, globbed__one="g: 1")
    sandbox.write("pillar/map.jinja", "{% set n = 1 %}")
    opts = master_opts(sandbox)
    inputs = Inputs(**json.loads(json.dumps(vars(trace_pillar(opts, "web1", GRAINS).inputs))))
    assert inputs.unchanged(opts, GRAINS | {"role": "unread"})
    assert not inputs.unchanged(opts, GRAINS | {"os": "FreeBSD"})
    assert not inputs.unchanged(opts, GRAINS | {"rack": 1})
    sandbox.write(f"pillar/{changed}", "{% set n = 2 %}")
    assert not inputs.unchanged(opts, GRAINS)


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("k: {{ salt.cmd.run('echo 1') }}", {}),
        ("#!py\ndef run(): return {'k': 1}", {}),
        ("k: {{ [1, 2] | random }}", {}),
        ("k: {{ None | strftime('%Y') }}", {}),
        ("k: {{ salt['config.get']('home') }}", {"home": "sdb://os/HOME", "os": {"driver": "env"}}),
        ("k: 1", {"ext_pillar": [{"cmd_yaml": "true"}]}),
    ],
)
def test_a_render_that_looks_beyond_its_files_is_never_reused(sandbox, text, settings):
    tree(sandbox, a=text)
    trace = trace_pillar(master_opts(sandbox, **settings), "web1", GRAINS)
    assert (trace.pillar.errors, trace.inputs.cacheable) == ([], False)


def test_people_see_masks_and_code_sees_values(sandbox):
    sandbox.set_pillar({"db": {"password": "hunter2", "host": "db1"}})
    sandbox.configure(secret_pillar_keys=["*:password"])
    real = {"password": "hunter2", "host": "db1"}
    assert sandbox.call("pillar.items") == {"db": {"password": MASK, "host": MASK}}
    assert sandbox.call("pillar.get", "db") == {"password": MASK, "host": "db1"}
    assert sandbox.call("pillar.get", "db", unmask=True) == sandbox.call("pillar.raw", "db") == real
    assert sandbox.context().call("pillar.items") == {"db": real}
    assert sandbox.run("pillar.raw").secrets == ("hunter2", f"{GUARDED}hunter2")
    sandbox.configure(pillar_mask_output=False)
    assert sandbox.call("pillar.items") == {"db": real}


@pytest.mark.parametrize(
    ("name", "args", "kwargs", "expected"),
    [
        ("get", ["a:l:0"], {}, 1),
        ("get", ["absent"], {}, ""),
        ("get", ["a|n"], {"delimiter": "|", "default": 5}, None),
        (
            "get",
            ["a", {"d": 1, "l": [0]}],
            {"merge": True, "merge_nested_lists": True},
            {"d": 1, "l": [0, 1], "n": None},
        ),
        ("item", ["role", "a:x"], {}, {"role": "web", "a:x": ""}),
        ("keys", ["a"], {}, ["l", "n"]),
        ("ls", [], {}, ["a", "role"]),
        ("obfuscate", ["a"], {}, {"a": {"l": ["<int>"], "n": "<NoneType>"}}),
        ("filter_by", [{"w*": {"p": 1}, "all": {"q": 2}}, "role"], {"base": "all"}, {"p": 1, "q": 2}),
        ("file_exists", ["top.sls"], {}, True),
    ],
)
def test_lookups(sandbox, name, args, kwargs, expected):
    sandbox.set_pillar({"a": {"l": [1], "n": None}, "role": "web"})
    assert sandbox.call(f"pillar.{name}", *args, **kwargs) == expected


def test_a_missing_key_can_be_an_error(sandbox):
    sandbox.configure(pillar_raise_on_missing=True)
    assert sandbox.run("pillar.get", "absent")[:2] == ("Pillar key not found: absent", 1)


@pytest.mark.system
def test_decrypted_values_are_secrets(sandbox):
    with tempfile.TemporaryDirectory() as home:  # The agent's socket needs a short path.
        gpg = ["gpg", "--homedir", home, "--batch", "--quiet"]
        try:
            subprocess.run([*gpg, "--passphrase=", "--quick-gen-key", "pillar", "future-default"], check=True)
            cipher = subprocess.check_output([*gpg, "-ear", "pillar"], input="hunter2", text=True)
            tree(sandbox, a=f"#!yaml|gpg\nk: {json.dumps(cipher)}".encode())
            secrets = [f"{GUARDED}hunter2", "hunter2"]
            assert render(sandbox, {"gpg_keydir": home}) == ({"k": "hunter2"}, [], secrets, {})
            tree(sandbox, a=json.dumps({"k": {"v": cipher}}).encode())
            for how in ({"decrypt_pillar": ["k:v"]}, {"decrypt_pillar": [{"k": "gpg"}]}, {"ext_pillar": [{"gpg": {}}]}):
                assert render(sandbox, {"gpg_keydir": home, **how}) == ({"k": {"v": "hunter2"}}, [], secrets, {})
            [error] = render(sandbox, {"gpg_keydir": sandbox.root / "absent", "decrypt_pillar": ["k"]}).errors
            assert "Failed to decrypt pillar key 'k'" in error
        finally:
            subprocess.run(["gpgconf", "--homedir", home, "--kill", "gpg-agent"], check=True)


def test_shared_settings_leave_out_credentials(sandbox):
    settings = {"pillar_opts": True, "gitfs_password": "hunter2", "vault": {"url": "u", "auth": {"token": "hunter2"}}}
    shared = render(sandbox, settings).data["master"]
    assert shared["vault"]["url"] == "u" and "hunter2" not in repr(shared)
