"""After an edit, the format's real reader sees the change that was asked for and no other. A second edit is idle."""

import configparser
import io
import json
import subprocess
import tomllib

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from natron.builtin.file.keyvalues import Options, set_values
from natron.builtin.file.merging import edited_toml, with_old_comments
from natron.builtin.ini.document import IniFile
from natron.data.merge import deep_copy, merge
from natron.host.lines import TextFile

KEYS = st.sampled_from(["a", "ab", "größe", "80", "b c"])
SECTIONS = st.sampled_from(["s", "st", "é"])
SPELLINGS = [
    " = 1",
    "=",
    ": http://x/?q=1",
    " : 1",
    "",
    " =\n    alpha>=1\n    a = 2",
    " = one\n  two = 2\n\n  # note\n  three",
    " =\n\t[s]\n\tab = 1",
    " = x\x0cy\u2028z",
    " = C:\\dir\\",
    " = 1\n# a = 2\n\n; [st]",
]
VALUES = st.sampled_from(["1", "", "x = y", "l1\nl2", "a=1\n\nab==2", r"\1 $& \g<0>", "é\x0cè", "%(x)s"])


def configparser_reads(data):
    parser = configparser.RawConfigParser(allow_no_value=True)
    parser.read_file(io.TextIOWrapper(io.BytesIO(data), "utf-8-sig"))
    return {name: {key: value and value.strip() for key, value in parser[name].items()} for name in parser.sections()}


@st.composite
def ini_files(draw):
    sections = draw(st.dictionaries(SECTIONS, st.dictionaries(KEYS, st.sampled_from(SPELLINGS))))
    text = "".join(
        f"[{name}]\n" + "".join(f"{key}{rest}\n" for key, rest in body.items()) for name, body in sections.items()
    )
    text = text.removesuffix(draw(st.sampled_from(["", "\n"]))).replace(
        "\n", draw(st.sampled_from(["\n", "\r\n", "\r"]))
    )
    return text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig"])))


@settings(max_examples=200)
@given(ini_files(), SECTIONS, KEYS, VALUES, st.sampled_from(["set", "remove", "remove section"]))
def test_ini_files_as_configparser_reads_them(data, section, key, value, how):
    def edited(data):
        ini = IniFile(data)
        if how == "set":
            ini.update({section: {key: value}})
        else:
            ini.remove_option(section, key) if how == "remove" else ini.remove_section(section)
        return ini.render()

    wanted = configparser_reads(data)
    if how == "set":
        wanted.setdefault(section, {})[key] = value
    else:
        wanted.get(section, {}).pop(key, None) if how == "remove" else wanted.pop(section, None)
    assert configparser_reads(once := edited(data)) == wanted
    assert edited(once) == once


def output(*argv, data):
    return subprocess.run(argv, input=data, capture_output=True, check=True).stdout.decode()


GIT_LINES = [
    "a = 1",
    "\tb = 2",
    "    c = x \\\n  a = y",
    "\tc = x \\\nb = y",
    "\tflag",
    "\t# a = 3",
    '[remote "o"]',
    "[s]",
]


@pytest.mark.system
@settings(max_examples=50)
@given(st.lists(st.sampled_from(GIT_LINES), max_size=7), st.sampled_from(["a", "b", "c", "flag"]), st.booleans())
def test_git_config_as_git_reads_it(lines, key, remove):
    def read(data):
        return dict(item.partition("\n")[::2] for item in output("git", "config", "-zlf", "-", data=data).split("\0"))

    data = "".join(f"{line}\n" for line in ["[s]", *lines]).encode()
    ini, wanted = IniFile(data, path="/root/.gitconfig"), read(data) | {f"s.{key}": "new"}
    if remove:
        ini.remove_option("s", key)
        del wanted[f"s.{key}"]
    else:
        ini.update({"s": {key: "new"}})
    assert read(ini.render()) == wanted


SHELL_LINES = ["A=1", "AB=2 # two", "  A=3", "#A=4", 'B="x\nA=y\nz"', 'A="p\nq"', 'A="p \\\n  q"', "B='#'", "", "A="]


@settings(max_examples=50)
@given(st.lists(st.sampled_from(SHELL_LINES), max_size=6), st.sampled_from(["5", '"a\nb"', r"'\1'"]), st.booleans())
def test_assignments_as_the_shell_reads_them(lines, value, uncomment):
    def read(data):
        return output("sh", data=data + b'\nprintf "%s|" "$A" "$AB" "$B"')

    def edited(data):
        return set_values(
            TextFile(data), {"A": value}, Options(append_if_not_found=True, uncomment="#" * uncomment)
        ).data

    data = "\n".join(lines).encode()
    assert read(once := edited(data)) == read(data + f"\nA={value}".encode())
    assert edited(once) == once


def plain_yaml(text):
    return yaml.load(text, yaml.BaseLoader)


MERGES = [
    ("json", '{"80": "old", "a": 1}', {80: "web"}, json.loads, {"80": "web", "a": 1}),
    ("json", '{"a": 1}', {"a": True}, str.split, ["{", '"a":', "true", "}"]),
    ("toml", "[ports]\n80 = 'old'\n", {"ports": {80: "web"}}, tomllib.loads, {"ports": {"80": "web"}}),
    ("yaml", "a: &x {k: 1}\nb: *x\n", {"a": {"k": 2}}, yaml.safe_load, {"a": {"k": 2}, "b": {"k": 1}}),
    (
        "yaml",
        "on: [22:22, 1.10, 010, no]\nk: yes\n",
        {"k": "text"},
        plain_yaml,
        {"on": ["22:22", "1.10", "010", "no"], "k": "text"},
    ),
    ("yaml", "a: '1e3'\nb: 1e3\n", {"c": 1}, str, "a: '1e3'\nb: 1e3\nc: 1\n"),
    (
        "configparser",
        "[DEFAULT]\nd = 5%\n# Why\n[s]\nPort = 1\nflag\n",
        {"s": {"port": 2}},
        str,
        "[DEFAULT]\nd = 5%\n# Why\n\n[s]\nPort = 2\nflag\n",
    ),
    ("json", '{"a": [1e400, 0.10]}', {"c": 1.5}, lambda text: "".join(text.split()), '{"a":[1e400,0.10],"c":1.5}'),
    ("yaml", "# é\nz: 1 # why\nl: [1]\n# End\n", {"l": [2], "b": 1}, str, "# é\nz: 1 # why\nl:\n- 2\nb: 1\n# End\n"),
    (
        "yaml",
        "a:\n    k: 1 # k\n# b\nb: on\n",
        {"a": {"k": 2, "n": [3]}},
        str,
        "a:\n    k: 2 # k\n    n:\n    - 3\n# b\nb: on\n",
    ),
    ("yaml", "# None yet\n", {"a": 1}, str, "# None yet\na: 1\n"),
    ("yaml", "a: &x {k: 1} # x\nb: *x\n", {"a": {"k": 2}}, yaml.safe_load, {"a": {"k": 2}, "b": {"k": 1}}),
    ("keyvalue", "# Why\n\na = 1\n", {"a": 2, "b": 3}, str, "# Why\n\na = 2\nb=3\n"),
]


@pytest.mark.parametrize(("form", "old", "dataset", "read", "wanted"), MERGES)
def test_a_merge_changes_only_what_it_names(given_files, converge, tree, form, old, dataset, read, wanted):
    given_files({"f": old.encode()})
    converge("file.serialize", serializer=form, dataset=dataset, merge_if_exists=True)
    assert read(tree()["f"].decode()) == wanted


def test_json_takes_numeric_keys_beside_others_and_options_for_reading_need_a_merge(converge, tree):
    result = converge("file.serialize", serializer="json", dataset={80: 1, "a": 2}, deserializer_opts=[{"strict": 0}])
    assert json.loads(tree()["f"]) == {"80": 1, "a": 2} and "merge_if_exists" in result["warnings"][0]


YAML_VALUES = [" 1", "", " [1, 2]", " {a: 1}", "\n  a: 1 # inner\n  b:\n  - x", " |\n  text\n", "\n- a: 1", " 'é # x'"]
DATA = st.recursive(st.sampled_from([2, None, "x\ny", [1], {}]), lambda inner: st.dictionaries(KEYS, inner, max_size=2))


@given(st.dictionaries(KEYS, st.sampled_from(YAML_VALUES), min_size=1), st.dictionaries(KEYS, DATA, min_size=1))
def test_a_yaml_merge_keeps_the_comments_between_entries(entries, dataset):
    old = "".join(f"# About {key}\n{key}:{value}\n" for key, value in entries.items())
    wanted = merge(yaml.safe_load(old), dataset, "recurse")
    new = with_old_comments(old, yaml.safe_dump(deep_copy(wanted), sort_keys=False))
    assert yaml.safe_load(f"{new}\n") == wanted and new.count("# About") == len(entries)


TOML = """# Why
a = 0x10  # Sixteen
dotted.b = 'x'  # Dotted
c = {a = 1}  # Inline

[b]  # Table
a = [1, 2]  # List

[[servers]]  # Array
a = 1
[b.c]  # Out of order
b = 1e3
"""
TOML_KEYS = st.sampled_from(["a", "b", "c", "dotted", "new key"])
TOML_LEAVES = st.one_of(st.integers(0, 9), st.booleans(), st.text('x#"\n', max_size=3), st.lists(st.integers(0, 9)))


@given(st.dictionaries(TOML_KEYS, st.recursive(TOML_LEAVES, lambda inner: st.dictionaries(TOML_KEYS, inner))))
def test_a_toml_merge_says_what_was_asked_or_gives_up(dataset):
    wanted = merge(tomllib.loads(TOML), dataset, "recurse")
    new = edited_toml(TOML, wanted)
    assert new is None or (tomllib.loads(new) == wanted and "# Why" in new and "[[servers]]  # Array" in new)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_toml_merge_changes_only_its_values(sandbox, given_files, converge, newline):
    given_files({"f": TOML.replace("\n", newline).encode()})
    dataset = {"a": 16, "dotted": {"b": "y"}, "b": {"a": [3], "c": {"d": True}}}
    result = converge("file.serialize", serializer="toml", dataset=dataset, merge_if_exists=True)
    expected = TOML.replace("'x'", "'y'").replace("[1, 2]", "[3]") + "d = true\n"
    assert (sandbox.work / "f").read_bytes() == expected.replace("\n", newline).encode() and "warnings" not in result


def test_a_merge_that_drops_comments_says_so(given_files, converge):
    given_files({"f": b"# Why\na: &shared {x: 1}\nb: *shared\n"})
    result = converge("file.serialize", serializer="yaml", dataset={"a": 2}, merge_if_exists=True)
    assert "comments in it are dropped" in result["warnings"][0]
