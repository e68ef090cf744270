"""Edits in place change what was asked and no other byte."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.builtin.file.keyvalues import Options, set_values
from natron.builtin.file.single_lines import LineEdit, edit_line
from natron.builtin.ini.document import IniFile
from natron.host.lines import TextFile
from natron.host.textedits import blocks, patterns

MARKS = {"marker_start": "<", "marker_end": ">"}
SSHD = {"key": "a", "value": 2, "separator": " ", "append_if_not_found": True}
EDITS = [
    ("a=1\nb=2\n", "file.replace", {"pattern": r"^a=(1)$", "repl": r"a=\g<1>0"}, "a=10\nb=2\n"),
    ("a\n", "file.replace", {"pattern": "^b.*", "repl": r"b\t1", "append_if_not_found": True}, "a\nb\t1\n"),
    ("a\n", "file.replace", {"pattern": "A$", "repl": "x", "flags": ["IGNORECASE", "MULTILINE"]}, "x\n"),
    ("a\n", "file.append", {"text": ["a", "b\nc"]}, "a\nb\nc\n"),
    ("a\n", "file.prepend", {"text": "b"}, "b\na\n"),
    ("  a\nb\n", "file.line", {"mode": "ensure", "content": "x", "after": "a"}, "  a\n  x\nb\n"),
    ("a\n", "file.line", {"mode": "insert", "content": "x", "location": "start"}, "x\na\n"),
    ("a=1\nb\n", "file.line", {"mode": "replace", "content": "a=2", "match": "^a="}, "a=2\nb\n"),
    ("a\nb\n", "file.line", {"mode": "delete", "match": "^a$"}, "b\n"),
    ("a\nb\n", "file.comment", {"regex": "^a$"}, "#a\nb\n"),
    ("#a\nb\n", "file.uncomment", {"regex": "^a$"}, "a\nb\n"),
    ("<\nold\n>\nz\n", "file.blockreplace", {**MARKS, "content": "1\n2"}, "<\n1\n2\n>\nz\n"),
    ("a\n", "file.blockreplace", {**MARKS, "content": "1", "append_if_not_found": True}, "a\n<\n1\n>\n"),
    ("#a=1\nb=2\n", "file.keyvalue", {"key": "a", "value": "3", "uncomment": "#"}, "a=3\nb=2\n"),
    ("[s]\n; c\na=1\nb=2\n", "ini.options_present", {"sections": {"s": {"a": 3}}}, "[s]\n; c\na = 3\nb=2\n"),
    ("[s]\na=1\n", "ini.options_present", {"sections": {"t": {"b": 2}}}, "[s]\na=1\n\n[t]\nb = 2\n"),
    ("[s]\na=1\nb=2\n", "ini.options_absent", {"sections": {"s": ["a"]}}, "[s]\nb=2\n"),
    ("[s]\na=1\n[t]\nb=2\n", "ini.sections_absent", {"sections": ["s"]}, "[t]\nb=2\n"),
    ("[s]\nskip-grant\nb=2\n", "ini.options_absent", {"sections": {"s": ["skip-grant"]}}, "[s]\nb=2\n"),
    ("[s]\nurl: /?a=1\n", "ini.options_present", {"sections": {"s": {"url": "/"}}}, "[s]\nurl: /\n"),
    ("[s]\na = x \\\n-v\nb=2\n", "ini.options_absent", {"sections": {"s": ["a"]}}, "[s]\nb=2\n"),
    ("[s]\na = C:\\\nb=2\n", "ini.options_absent", {"sections": {"s": ["a"]}}, "[s]\nb=2\n"),
    ("#a\nab\n", "file.append", {"text": "a", "ignore_whitespace": False}, "#a\nab\na\n"),
    ("1 1a\nk=v\n", "file.append", {"text": ["11 a", "k = v"]}, "1 1a\nk=v\n11 a\n"),
    ("a 1\nb\na 2\n", "file.line", {"mode": "delete", "match": "^a"}, "b\n"),
    ("10.1\n10.10\n", "file.line", {"mode": "delete", "content": "10.1"}, "10.10\n"),
    ("x\na || b\n", "file.line", {"mode": "delete", "content": "a || b"}, "x\n"),
    ("o 1\no 2\n", "file.line", {"mode": "replace", "match": "^o", "content": "n"}, "n\nn\n"),
    ("a=1\n", "file.line", {"mode": "replace", "match": "^a=", "content": "#\na=2"}, "#\na=2\n"),
    ("[main]\nname\n", "file.line", {"mode": "ensure", "after": "[main]", "content": "x"}, "[main]\nx\nname\n"),
    ("##a\n", "file.uncomment", {"regex": ".*a"}, "a\n"),
    ("<\nmine\n<\nold\n>\n", "file.blockreplace", {**MARKS, "content": "1"}, "<\nmine\n<\n1\n>\n"),
    ("  # <\nold\n  # >\n", "file.blockreplace", {**MARKS, "content": "1"}, "  # <\n1\n  # >\n"),
    ("  a  = 1\nab=1\n", "file.keyvalue", {"key": "a", "value": 2}, "  a  = 2\nab=1\n"),
    (
        "a = 1\n",
        "file.keyvalue",
        {"key_values": {"a ": " 2", "b ": " 3"}, "append_if_not_found": True},
        "a = 2\nb = 3\n",
    ),
    ("a\t1\n", "file.keyvalue", {"key": "a", "value": 2, "separator": " "}, "a\t2\n"),
    ("#a=0\na=1\n", "file.keyvalue", {"key": "a", "value": 2, "uncomment": "#"}, "#a=0\na=2\n"),
    ("a 1\nMatch x\n a 3\n", "file.keyvalue", {"key": "a", "value": 2, "separator": " "}, "a 2\nMatch x\n a 3\n"),
    ("# a is for x\n#a 1\n", "file.keyvalue", {**SSHD, "uncomment": "# "}, "# a is for x\na 2\n"),
    ("# a is for x\nb 1\n", "file.keyvalue", {**SSHD, "uncomment": "# "}, "# a is for x\na 2\nb 1\n"),
    ("b 1\n# Why\nMatch x\n a 3\n", "file.keyvalue", SSHD, "b 1\na 2\n# Why\nMatch x\n a 3\n"),
    ("a\n", "file.replace", {"pattern": "^b.*", "repl": "b2\nc", "append_if_not_found": True}, "a\nb2\nc\n"),
    ("b1\nz\n", "file.replace", {"pattern": "^b.*", "repl": "# Why\nb2"}, "# Why\nb2\nz\n"),
    ("b\ncd\n", "file.replace", {"pattern": "^(b)$", "repl": r"\1\nc"}, "b\nc\ncd\n"),
]
SAVED_AS = {
    "plain": str.encode,
    "crlf with bom": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize(("old", "function", "arguments", "new"), EDITS)
def test_an_edit_settles_and_keeps_the_way_the_file_was_saved(
    given_files, converge, tree, save, old, function, arguments, new
):
    given_files({"f": save(old)})
    converge(function, **arguments)
    assert tree()["f"] == save(new)


def test_a_backup_is_as_private_as_the_file_and_hard_links_survive(sandbox, given_files, converge, tree):
    given_files({"f": b"a"})
    (sandbox.work / "f").chmod(0o600)
    (sandbox.work / "twin").hardlink_to(sandbox.work / "f")
    converge("file.replace", pattern="a", repl="b")
    assert tree(modes=True) == {"f": (b"b", 0o600), "f.bak": (b"a", 0o600), "twin": (b"b", 0o600)}


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        ("file.blockreplace", MARKS, "Unterminated"),
        ("file.line", {"mode": "insert", "content": "x", "after": "a"}, "lines 2, 3"),
        ("file.keyvalue", {"key": "k", "value": "1\n2", "append_if_not_found": True}, "one line"),
        ("ini.options_present", {"sections": {"s": {"k": "1\n#2"}}}, "something else"),
        ("file.blockreplace", {"content": blocks.START, "append_if_not_found": True}, "may not hold"),
        ("file.comment", {"regex": "nope"}, "not found"),
        ("file.append", {"text": {"key": "value"}}, "Quote"),
        ("file.replace", {"pattern": "a", "repl": r"c:\x"}, "backslash_literal"),
    ],
)
def test_an_ambiguous_edit_is_refused(sandbox, given_files, tree, function, arguments, cause):
    given_files({"f": b"<\na\na\n"})
    result = sandbox.state(function, sandbox.work / "f", **arguments)
    assert (result["result"], tree()) == (False, {"f": b"<\na\na\n"})
    assert cause in result["comment"]


@pytest.mark.system
def test_a_patch_applies_whole_or_not_at_all(sandbox, given_files, converge, tree):
    hunk = "--- a/{0}\n+++ b/{0}\n@@ -1 +1 @@\n-old\n+new\n"
    sandbox.write("states/p", hunk.format("a") + hunk.format("b"))
    given_files({"f/a": b"old\n", "f/b": b"other\n"})
    assert sandbox.state("file.patch", sandbox.work / "f", source="salt://p", strip=1)["result"] is False
    assert tree()["f/a"] == b"old\n"
    given_files({"f/b": b"old\n"})
    converge("file.patch", source="salt://p", strip=1)
    assert tree() == {"f": None, "f/a": b"new\n", "f/b": b"new\n"}


def test_a_block_that_has_lost_its_end_does_not_swallow_the_next(sandbox):
    path = sandbox.write("work/f", old := b"# app\nold\nmine\n# app two\nother\n# end\n")
    result = sandbox.state("file.blockreplace", path, marker_start="# app", marker_end="# end", content="new")
    assert "line 4 starts another" in result["comment"] and path.read_bytes() == old


@pytest.mark.system
def test_a_rejected_patch_names_the_reject_file(sandbox, given_files, tree):
    sandbox.write("states/p", "--- f\n+++ f\n@@ -1 +1 @@\n-old\n+new\n")
    given_files({"f": b"other\n"})
    result = sandbox.state("file.patch", sandbox.work / "f", source="salt://p", reject_file=f"{sandbox.work}/rej")
    assert result["comment"].endswith(f"to file {sandbox.work}/rej") and b"+new" in tree()["rej"]


@pytest.mark.system
def test_a_patch_finds_a_file_whose_name_git_has_quoted(sandbox, given_files, converge, tree):
    sandbox.write("states/p", '--- "a/caf\\303\\251"\n+++ "b/caf\\303\\251"\n@@ -1 +1 @@\n-old\n+new\n')
    given_files({"f/café": b"old\n"})
    converge("file.patch", source="salt://p", strip=1)
    assert tree()["f/café"] == b"new\n"


def settled(sandbox, states):
    """The file `f` after these states, which must have nothing to do the second time."""
    sls = "".join(
        f"{name}: {{{function}: {json.dumps([{key: value} for key, value in arguments.items()])}}}\n"
        for name, (function, arguments) in states.items()
    )
    assert all(each["result"] for each in sandbox.apply(sls).values())
    assert all(each["result"] and not each["changes"] for each in sandbox.apply(sls).values())
    return (sandbox.work / "f").read_text()


@pytest.mark.parametrize("names", [("app", "app2"), ("app-db", "app"), ("app two", "app")])
def test_blocks_whose_markers_start_alike_each_keep_their_own_accumulators(sandbox, names):
    path, states = str(sandbox.write("work/f", b"")), {}
    for name in names:
        marks = {"marker_start": f"# {name}", "marker_end": f"# end {name}", "append_if_not_found": True}
        states[name] = "file.blockreplace", {"name": path, **marks}
        states[f"for {name}"] = "file.accumulated", {"filename": path, "text": name, "require_in": [{"file": name}]}
    assert settled(sandbox, states) == "".join(f"# {name}\n{name}\n# end {name}\n" for name in names)


@pytest.mark.parametrize("place", [{"after": "top"}, {"before": "top"}, {"location": "end"}, {"location": "start"}])
def test_two_lines_that_want_the_same_place_are_each_added_once(sandbox, place):
    path = str(sandbox.write("work/f", b"top\n"))
    states = {word: ("file.line", {"name": path, "mode": "insert", "content": word, **place}) for word in "ab"}
    assert sorted(settled(sandbox, states).split()) == ["a", "b", "top"]


@pytest.mark.parametrize("size", [1, 50_000])
@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_the_append_function_writes_as_the_file_was_saved(sandbox, save, size):
    path = sandbox.write("work/f", save("old\n" * size + "last"))
    sandbox.call("file.append", str(path), "a\nb")
    assert path.read_bytes() == save("old\n" * size + "last\na\nb\n")


@pytest.mark.parametrize("by_state", [False, True])
def test_an_append_does_not_cut_off_the_files_writer(sandbox, by_state):
    path = sandbox.write("work/log", b"before\n")
    with path.open("a") as daemon:
        sandbox.state("file.append", path, text="new") if by_state else sandbox.call("file.append", str(path), "new")
        daemon.write("after\n")
    assert path.read_text() == "before\nnew\nafter\n"


PIECES = [b"a", b"b=1", b" ", b"#", b"[s]", b"\xe9", b"\xc3\xa9", b"\0", b"\x0c", b"\r", b"\n", b"\r\n"]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map(b"".join)
whole_lines = texts.map(lambda data: data + b"\n")


def set_option(file):
    ini = IniFile(file.render(file.lines))
    ini.update({"new": {"KEY": "NEW"}})
    return ini.render()


ADDITIONS = {
    "replace": lambda file: patterns.replace(file, "^KEY=.*", "KEY=NEW", append=True),
    "line": lambda file: edit_line(file, LineEdit("NEW", mode="insert", location="end")),
    "block": lambda file: blocks.replace_block(file, "START", "END", "NEW", append=True),
    "append": lambda file: file.render([*file.lines, *blocks.absent_lines(file, ["NEW"])]),
    "keyvalue": lambda file: set_values(file, {"KEY": "NEW"}, Options(append_if_not_found=True)).data,
    "ini": set_option,
}


@given(texts, st.sampled_from([b"", b"\xef\xbb\xbf"]))
def test_any_bytes_survive_being_read_as_lines(data, mark):
    file = TextFile(mark + data)
    assert file.render(file.lines) == file.substituted(str) == IniFile(mark + data).render() == mark + data


@pytest.mark.parametrize("add", ADDITIONS.values(), ids=ADDITIONS)
@given(texts)
def test_an_addition_keeps_every_old_byte_and_settles_in_one_run(add, data):
    once = add(TextFile(data))
    assert once.startswith(data)
    assert once.count(b"NEW") == 1
    assert add(TextFile(once)) == once


@given(whole_lines, whole_lines)
def test_an_edit_in_the_middle_leaves_both_sides_alone(before, after):
    file = TextFile(before + b"KEY=OLD\n" + after)
    wanted = before + b"KEY=NEW\n" + after
    assert patterns.replace(file, "OLD", "NEW") == set_values(file, {"KEY": "NEW"}, Options()).data == wanted
    assert edit_line(file, LineEdit("KEY=NEW", "KEY", "replace")) == wanted
    assert edit_line(file, LineEdit(None, "KEY", "delete")) == before + after


@given(whole_lines, texts)
def test_uncommenting_undoes_commenting(before, after):
    data, commenter = before + b"KEY" + after, patterns.Commenter("^KEY", "#")
    commented = commenter.comment(TextFile(data))
    assert (commented, commenter.uncomment(TextFile(commented))) == (before + b"#KEY" + after, data)


def test_an_ini_value_may_hold_the_separator_but_a_name_may_not_start_a_comment(sandbox):
    path, wanted = sandbox.work / "tox.ini", {"env": {"deps": "pytest\nruff==1\nmypy", "after": 1}}
    first, second = (sandbox.state("ini.options_present", path, sections=wanted) for _ in range(2))
    assert first["changes"] and (second["result"], second["changes"]) == (True, {})
    assert path.read_text() == "[env]\ndeps = pytest\n    ruff==1\n    mypy\nafter = 1\n"
    assert "cannot be the name" in sandbox.state("ini.options_present", path, sections={"env": {"#a": 1}})["comment"]


def test_a_blank_as_the_ini_separator_also_finds_an_option_set_with_a_tab(sandbox):
    path = sandbox.write("work/sshd_config", b"Subsystem\tsftp  old\nPort 22\n")
    sandbox.state("ini.options_present", path, separator=" ", sections={"Subsystem": "sftp new"})
    assert path.read_text() == "Subsystem sftp new\nPort 22\n"


def test_a_replacement_with_groups_is_not_appended_as_it_stands(sandbox):
    path, edit = sandbox.write("work/f", b"b\n"), {"pattern": "^(a)=.*", "repl": r"\1=2", "append_if_not_found": True}
    result = sandbox.state("file.replace", path, **edit)
    assert (result["result"], path.read_text()) == (False, "b\n") and "not_found_content" in result["comment"]
    sandbox.state("file.replace", path, **edit, not_found_content="a=2")
    assert path.read_text() == "b\na=2\n"


def test_an_ini_option_in_a_second_spelling_is_pointed_out(sandbox):
    path = sandbox.write("work/f", b"[a]\nKey=1\n")
    assert "two ways" in sandbox.state("ini.options_present", path, sections={"a": {"key": 2}})["warnings"][0]
