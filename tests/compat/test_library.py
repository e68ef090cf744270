"""The stand-ins for Salt's library. Each expected value is what Salt 3008.4 gives."""

import importlib
import re
from pathlib import Path

import pytest

from natron.compat.imports import salt_library
from natron.compat.provided import PROVIDED
from natron.testing import Sandbox

ANSWERS = [
    ("salt.utils.args.clean_kwargs(a=1, __pub_fun=2)", {"a": 1}),
    ("salt.utils.args.split_input('a, b')", ["a", "b"]),
    ("salt.utils.args.yamlify_arg('[1, true]')", [1, True]),
    ("salt.utils.data.traverse_dict_and_list({'a': [{'b': 1}]}, 'a:b')", 1),
    ("salt.utils.data.traverse_dict({'a': 1}, 'a:b', 'none')", "none"),
    ("salt.utils.data.subdict_match({'a': {'b': 'web1'}}, 'a:b:web*')", True),
    ("salt.utils.data.compare_dicts({'a': 1}, {'a': 1, 'b': 3})", {"b": {"old": "", "new": 3}}),
    ("salt.utils.data.compare_lists([1, 2], [2, 3])", {"old": [1], "new": [3]}),
    ("salt.utils.data.decode({b'a': [b'b']})", {"a": ["b"]}),
    ("[salt.utils.data.is_true(each) for each in ('True', 'yes', '1', 0)]", [True, False, True, False]),
    ("salt.utils.data.repack_dictlist([{'a': 1}, 'b'])", {"a": 1, "b": None}),
    ("salt.utils.data.exactly_one([0, 1, ''])", True),
    ("salt.utils.dictupdate.update({'a': {'b': [1]}}, {'a': {'b': [2]}}, merge_lists=True)", {"a": {"b": [1, 2]}}),
    ("salt.utils.dictupdate.merge({'a': {'b': 1}}, {'a': {'c': 2}})", {"a": {"b": 1, "c": 2}}),
    ("salt.utils.dictupdate.set_dict_key_value({}, 'a:b', 1)", {"a": {"b": 1}}),
    ("salt.utils.dictupdate.append_dict_key_value({'a': [1]}, 'a', 2)", {"a": [1, 2]}),
    ("salt.utils.dictdiffer.diff({'a': 1, 'b': 2}, {'b': 3}).changed()", {"b"}),
    ("salt.utils.dictdiffer.recursive_diff({'a': {'b': 1}}, {'a': {'b': 2}}).new_values", {"a": {"b": 2}}),
    ("salt.utils.dictdiffer.deep_diff({'a': 1, 'b': 1}, {'a': 2, 'b': 1})", {"old": {"a": 1}, "new": {"a": 2}}),
    ("salt.utils.event.tagify(['a', 'b'], 'job')", "salt/job/a/b"),
    ("salt.utils.files.normalize_mode(644)", "0644"),
    ("salt.utils.hashutils.base64_b64encode('hi')", "aGk="),
    ("salt.utils.hashutils.md5_digest('')", "d41d8cd98f00b204e9800998ecf8427e"),
    ("list(salt.utils.itertools.split('a,b', ','))", ["a", "b"]),
    ("salt.utils.jid.jid_to_time('20260131180000123456')", "2026, Jan 31 18:00:00.123456"),
    ("salt.utils.json.find_json('noise\\n{\"a\": 1}')", {"a": 1}),
    ("salt.utils.network.is_ipv4('10.0.0.1'), salt.utils.network.is_ipv6('10.0.0.1')", (True, False)),
    ("salt.utils.path.which_bin(['no-such-program', '/bin/sh'])", "/bin/sh"),
    ("salt.utils.stringutils.to_num('1.5'), salt.utils.stringutils.to_str(b'a')", (1.5, "a")),
    ("salt.utils.stringutils.dequote('\"a\"')", "a"),
    ("salt.utils.stringutils.human_to_bytes('2K')", 2048),
    ("salt.utils.stringutils.expr_match('web1', 'web*')", True),
    ("salt.utils.versions.compare('1.10', '>', '1.9'), salt.utils.versions.version_cmp('1', '2')", (True, -1)),
    ("salt.utils.versions.LooseVersion('1.10') > salt.utils.versions.LooseVersion('1.9')", True),
    ("salt.utils.yaml.safe_load('a: [1, yes]')", {"a": [1, True]}),
    ("salt.utils.yaml.safe_dump({'a': [1]}, default_flow_style=False)", "a:\n- 1\n"),
    ("salt.payload.loads(salt.payload.dumps({'a': 'b'}))", {"a": "b"}),
    ("salt.serializers.json.deserialize('[1]')", [1]),
]


@pytest.fixture(scope="module")
def salt(tmp_path_factory):
    with salt_library(Sandbox(tmp_path_factory.mktemp("library")).context()):
        yield importlib.import_module("salt")


@pytest.mark.parametrize(("expression", "answer"), ANSWERS)
def test_answers(salt, expression, answer):
    assert eval(expression, {"salt": salt}) == answer


def test_every_provided_name_exists_and_is_documented(salt):
    manual = (Path(__file__).parents[2] / "docs/how-to/plugins.md").read_text()
    documented = {module: names.split(", ") for module, names in re.findall(r"\| `(salt\.\S+)` \| (.*) \|", manual)}
    assert documented == {name: importlib.import_module(name).__all__ for name in PROVIDED}
    for module, names in documented.items():
        assert all(hasattr(importlib.import_module(module), name) for name in names)


def test_files_and_the_cache(salt, tmp_path):
    with salt.utils.atomicfile.atomic_open(str(tmp_path / "a"), "w") as file:
        file.write("é")
        assert not (tmp_path / "a").exists()
    with salt.utils.files.fopen(tmp_path / "a") as file:
        assert file.read() == "é"
    cache = salt.cache.factory({})
    cache.store("a/b", "x/y", {"n": 1})
    assert (cache.list("a/b"), cache.fetch("a/b", "x/y")) == (["x/y"], {"n": 1})
    assert (cache.flush("a"), cache.fetch("a/b", "x/y")) == (True, {})


def test_a_context_has_the_members_that_the_manual_calls_public(sandbox):
    manual = (Path(__file__).parents[2] / "docs/how-to/plugins.md").read_text()
    rows = re.findall(r"^\| `(?:Read)?Context` \|(.*)", manual, re.MULTILINE)
    members = set(re.findall(r"`(\w+)`", "".join(rows)))
    assert {"query", "run"} <= members <= set(dir(sandbox.context()))
    assert "salt_library" not in dir(sandbox.context())
