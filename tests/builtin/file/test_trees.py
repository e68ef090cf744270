"""Folders, links, copies and removals."""

import os
import time

import pytest

SOME = {"f": None, "f/a": b"a", "f/sub": None, "f/sub/b": b"b"}


@pytest.mark.parametrize(
    ("before", "function", "arguments", "after"),
    [
        ({}, "file.directory", {"name": "a/f", "makedirs": True}, {"a": None, "a/f": None}),
        ({"f": b"x"}, "file.directory", {"backupname": "old"}, {"f": None, "old": b"x"}),
        (SOME, "file.directory", {"clean": True}, {"f": None}),
        (SOME, "file.directory", {"clean": True, "exclude_pat": "*/b"}, {"f": None, "f/sub": None, "f/sub/b": b"b"}),
        (SOME, "file.absent", {}, {}),
        (SOME | {"l": "-> f"}, "file.absent", {"name": "l"}, SOME),
        ({"f": "-> old"}, "file.symlink", {"target": "new"}, {"f": "-> new"}),
        ({"f": b"x"}, "file.symlink", {"target": "t", "force": True}, {"f": "-> t"}),
        ({"s": b"x"}, "file.hardlink", {"target": "@WORK@/s"}, {"s": b"x", "f": b"x"}),
        ({"s": b"x"}, "file.rename", {"source": "@WORK@/s"}, {"f": b"x"}),
        ({"s/l": "-> x"}, "file.copy", {"source": "@WORK@/s"}, {"s": None, "s/l": "-> x", "f": None, "f/l": "-> x"}),
        ({}, "file.decode", {"encoded_data": "AP8=\n"}, {"f": b"\0\xff"}),
        ({"f/a/b": None}, "file.pruned", {"recurse": True}, {}),
        ({"f/a.log": b"", "f/b": b""}, "file.tidied", {"matches": [r".*\.log"]}, {"f": None, "f/b": b""}),
    ],
)
def test_a_state_converges(given_files, converge, tree, before, function, arguments, after):
    given_files(before)
    converge(function, **arguments)
    assert tree() == after


def test_touch_sets_the_times_once(sandbox):
    runs = [sandbox.state("file.touch", sandbox.work / "f", atime=5, mtime=5) for _ in range(2)]
    assert ([bool(run["changes"]) for run in runs], (sandbox.work / "f").stat().st_mtime) == ([True, False], 5)


@pytest.mark.parametrize(
    ("function", "name", "arguments"),
    [
        ("file.directory", "f/a", {}),
        ("file.directory", "no/parent", {}),
        ("file.managed", "f", {"contents": "x"}),
        ("file.symlink", "f/a", {"target": "x"}),
        ("file.symlink", "f", {"target": "x", "force": True}),
        ("file.recurse", "f", {"source": "salt://absent", "clean": True}),
        ("file.pruned", "f", {}),
        ("file.missing", "f", {}),
        ("file.exists", "no", {}),
    ],
)
def test_a_state_that_fails_loses_nothing(sandbox, given_files, tree, function, name, arguments):
    given_files(SOME)
    assert sandbox.state(function, sandbox.work / name, **arguments)["result"] is False
    assert tree() == SOME


def test_modes_are_enforced_to_a_depth(given_files, converge, tree):
    given_files(SOME)
    converge("file.directory", dir_mode=700, file_mode=600, recurse=["mode"], max_depth=1)
    assert [mode for _, mode in tree(modes=True).values()] == [0o700, 0o600, 0o700, 0o644]


def test_a_linked_directory_is_changed_only_with_follow_symlinks(sandbox, given_files, converge, tree):
    given_files({"real": None, "f": "-> real"})
    assert "follow_symlinks" in sandbox.state("file.directory", sandbox.work / "f", mode=700)["warnings"][0]
    assert tree(modes=True)["real"] == (None, 0o755)
    converge("file.directory", mode=700, follow_symlinks=True)
    assert tree(modes=True)["real"] == (None, 0o700)


def test_clean_spares_what_required_states_manage(sandbox, given_files, tree):
    given_files({"d/stray": b""})
    sandbox.apply("""
        d: {file.directory: [name: @WORK@/d, clean: true, require: [by-id]]}
        by-id: {file.managed: [name: @WORK@/d/a]}
        inverse: {file.managed: [name: @WORK@/d/s/b, makedirs: true, require_in: [file: d]]}
    """)
    assert list(tree()) == ["d", "d/a", "d/s", "d/s/b"]


def test_tidied_by_age_spares_young_files(sandbox, given_files, tree):
    given_files({"f/old": b"x", "f/young": b"x"})
    os.utime(sandbox.work / "f/old", (time.time() - 9 * 86400,) * 2)
    sandbox.state("file.tidied", sandbox.work / "f", age=5)
    assert list(tree()) == ["f", "f/young"]


@pytest.mark.parametrize(
    ("arguments", "after"),
    [
        ({}, "a l stray sub sub/b"),
        ({"clean": True}, "a l sub sub/b"),
        ({"clean": True, "exclude_pat": "s*"}, "a l stray"),
        ({"include_pat": "E@b$"}, "stray sub sub/b"),
        ({"maxdepth": 0, "include_empty": True}, "a empty l stray sub"),
    ],
)
def test_recurse_selects(sandbox, given_files, converge, tree, arguments, after):
    sandbox.write("states/d/a", "{{ 1 + 1 }}")
    sandbox.write("states/d/sub/b", "b")
    (sandbox.root / "states/d/empty").mkdir()
    (sandbox.root / "states/d/l").symlink_to("a")
    given_files({"f/stray": b""})
    converge("file.recurse", source="salt://d", template="jinja", keep_symlinks=True, **arguments)
    assert list(tree()) == ["f", *(f"f/{path}" for path in after.split())]
    assert (tree().get("f/a", b"2"), tree().get("f/l", "-> a")) == (b"2", "-> a")


def test_recurse_writes_nothing_if_one_template_is_broken(sandbox, tree):
    sandbox.write("states/d/a", "fine")
    sandbox.write("states/d/z", "{{ nope }}")
    result = sandbox.state("file.recurse", sandbox.work / "f", source="salt://d", template="jinja")
    assert (result["result"], tree()) == (False, {})


def test_a_template_tree_may_hold_images(sandbox, converge, tree):
    image = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR{{"
    sandbox.write("states/d/logo.png", image)
    sandbox.write("states/d/index", "{{ 1 + 1 }}")
    converge("file.recurse", source="salt://d", template="jinja")
    assert tree() == {"f": None, "f/index": b"2", "f/logo.png": image}


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_a_template_tree_may_hold_text_in_another_encoding(sandbox, converge, tree, encoding):
    sandbox.write("states/d/licence", "café".encode(encoding))
    converge("file.recurse", source="salt://d", template="jinja")
    assert tree()["f/licence"] == "café".encode(encoding)


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_a_template_in_another_encoding_is_not_copied_unfilled(sandbox, encoding):
    sandbox.write("states/t", "café {{ 1 }}".encode(encoding))
    assert sandbox.state("file.managed", sandbox.work / "f", source="salt://t", template="jinja")["result"] is False


def test_recurse_with_clean_turns_a_file_into_a_folder(sandbox, given_files, converge, tree):
    sandbox.write("states/d/conf/a", "a")
    given_files({"f/conf": b"file"})
    converge("file.recurse", source="salt://d", clean=True)
    assert tree() == {"f": None, "f/conf": None, "f/conf/a": b"a"}


def test_recurse_takes_nothing_through_an_overridden_link_nor_a_link_to_what_it_leaves_out(sandbox, converge, tree):
    sandbox.write("states/high/cur/new", "")
    low = sandbox.write("states/low/v1/old", "").parents[1]
    (low / "empty").mkdir()
    (low / "cur").symlink_to("v1")
    (low / "void").symlink_to("empty")
    converge("file.recurse", source=["salt://high", "salt://low"], merge=True, keep_symlinks=True)
    assert list(tree()) == ["f", "f/cur", "f/cur/new", "f/v1", "f/v1/old"]


@pytest.mark.parametrize(("argument", "result"), [("ignore_errors", True), ("recurse", False)])
def test_pruned_removes_the_empty_folders_beside_a_used_one(sandbox, given_files, tree, argument, result):
    given_files({"f/empty": None, "f/used/a": b""})
    dry, real = (sandbox.state("file.pruned", sandbox.work / "f", test=t, **{argument: True}) for t in (True, False))
    assert (real["result"], real["changes"]["deleted"]) == (result, [f"{sandbox.work}/f/empty"])
    assert (dry["changes"], list(tree())) == (real["changes"], ["f", "f/used", "f/used/a"])


@pytest.mark.parametrize("drift", [{"t/d/f": b"other"}, {"t/extra": b""}])
def test_a_forced_copy_settles_until_the_copy_differs(given_files, converge, tree, drift):
    given_files({"s/d/f": b"one", "s/l": "-> d/f"})
    converge("file.copy", "t", source="@WORK@/s", force=True)
    copied = tree()
    given_files(drift)
    converge("file.copy", "t", source="@WORK@/s", force=True)
    assert tree() == copied


def test_an_excluded_folder_keeps_what_is_in_it(given_files, converge, tree):
    given_files({"d/s/b": b"", "d/sx/b": b""})
    converge("file.directory", "d", clean=True, exclude_pat="s")
    assert list(tree()) == ["d", "d/s", "d/s/b"]
