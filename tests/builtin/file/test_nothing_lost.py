"""`force`, `clean` and their like remove what the user named, and nothing else."""

import os

import pytest

START = {
    "alias": "-> d",
    "d": None,
    "d/kept": b"kept",
    "d/sub": None,
    "d/sub/deep": b"deep",
    "link": "-> real",
    "real": b"real",
    "second": "-> link",
}


@pytest.mark.parametrize(
    ("function", "name", "arguments"),
    [
        ("file.rename", "real", {"source": "@/link"}),
        ("file.rename", "real", {"source": "@/second"}),
        ("file.rename", "d", {"source": "@/alias"}),
        ("file.rename", "d", {"source": "@/alias/sub"}),
        ("file.rename", "alias/kept", {"source": "@/d/kept"}),
        ("file.rename", "alias/sub/in", {"source": "@/d"}),
        ("file.rename", "d", {"source": "@/real"}),
        ("file.rename", "alias/", {"source": "@/real"}),
        ("file.copy", "d/", {"source": "@/real"}),
        ("file.copy", "d", {"source": "@/real"}),
        ("file.copy", "real", {"source": "@/second"}),
        ("file.copy", "d", {"source": "@/alias/sub"}),
        ("file.symlink", "real", {"target": "real"}),
        ("file.symlink", "d", {"target": "real"}),
        ("file.symlink", "real", {"target": "@/second"}),
        ("file.symlink", "alias/kept", {"target": "@/d/kept"}),
        ("file.symlink", "real", {"target": "x", "backupname": "real"}),
        ("file.symlink", "real", {"target": "x", "backupname": "@/d"}),
        ("file.symlink", "real", {"target": "d/kept", "backupname": "@/d/kept"}),
        ("file.symlink", "d/sub", {"target": "/x", "backupname": "@/d"}),
        ("file.directory", "real", {"backupname": "d/"}),
        ("file.directory", "real", {"backupname": "./real"}),
        ("file.directory", "link", {"backupname": "real"}),
        ("file.managed", "link", {"source": "@/real", "template": "jinja"}),
        ("file.absent", "alias/.", {}),
        ("file.absent", "d/sub/..", {}),
        ("file.tidied", "d", {"size": 999, "age_size_only": "age"}),
    ],
)
def test_a_state_refuses_in_the_dry_run_and_the_real_one(sandbox, given_files, tree, function, name, arguments):
    given_files(START)
    arguments = {key: str(value).replace("@", str(sandbox.work)) for key, value in arguments.items()}
    arguments |= {} if function in ("file.managed", "file.absent", "file.tidied") else {"force": True}
    for test in (True, False):
        result = sandbox.state(function, f"{sandbox.work}/{name}", test=test, **arguments)
        assert (result["result"], tree()) == (False, START) and "exception" not in result["comment"]


@pytest.mark.parametrize(
    ("function", "paths", "arguments"),
    [
        ("file.rename", ["link", "real"], {}),
        ("file.move", ["second", "real"], {}),
        ("file.move", ["real", "nowhere/"], {}),
        ("file.move", ["d/kept", "alias"], {}),
        ("file.copy", ["alias/sub", "d"], {"recurse": True, "remove_existing": True}),
        ("file.copy", ["real", "nowhere/"], {}),
        ("file.remove", ["alias/."], {}),
        ("archive.zip", ["real", "link"], {}),
        ("cp.get_template", ["real", "link"], {}),
    ],
)
def test_a_function_refuses(sandbox, given_files, tree, function, paths, arguments):
    given_files(START)
    assert sandbox.run(function, *(f"{sandbox.work}/{path}" for path in paths), **arguments).error
    assert tree() == START


def test_a_rename_onto_another_name_of_the_same_file_settles(sandbox, given_files, converge, tree):
    given_files({"f": b"x"})
    os.link(sandbox.work / "f", sandbox.work / "twin")
    converge("file.rename", source="@WORK@/twin", force=True)
    assert tree() == {"f": b"x"}


def test_a_dry_run_names_the_backup_that_would_go(sandbox, given_files):
    given_files({"f": b"new", "f.bak": b"old"})
    arguments = {"force": True, "backupname": "f.bak", "test": True}
    assert (
        "f.bak would be removed"
        in sandbox.state("file.directory", sandbox.work / "f", **arguments)["changes"]["forced"]
    )
    assert (
        "f.bak would be removed"
        in sandbox.state("file.symlink", sandbox.work / "f", target="x", **arguments)["comment"]
    )


def settle(sandbox, sls):
    """Apply it, and check that the dry run foresaw which states change, and that then none does."""
    dry, real = sandbox.apply(sls, test=True), sandbox.apply(sls)
    assert all(each["result"] for each in real.values()), real
    assert {key for key in dry if dry[key]["result"] is None} == {key for key in real if real[key]["changes"]}
    assert not any(each["changes"] for each in sandbox.apply(sls).values())


@pytest.mark.parametrize(
    "other",
    [
        "file.recurse: [name: @WORK@/d, source: salt://other, require_in: [clean]]",
        "file.recurse: [name: @WORK@/d, source: salt://other, clean: true]",
        "file.recurse: [name: @WORK@, source: salt://outer]",
        "file.managed: [name: @WORK@/d/b, contents: b]",
        "file.managed: [name: @WORK@/alias/b, contents: b, require_in: [clean]]",
        "archive.extracted: [name: @WORK@/d, source: @WORK@/b.tar, enforce_toplevel: false, require_in: [clean]]",
    ],
)
def test_clean_shares_its_folder_with_other_states(sandbox, given_files, other):
    for path in ("mine/a", "other/b", "outer/d/b"):
        sandbox.write(f"states/{path}", "x")
    given_files({"d/stray": b"", "alias": "-> d"})
    sandbox.call("archive.tar", "cf", f"{sandbox.work}/b.tar", "b", cwd=f"{sandbox.root}/states/other")
    settle(
        sandbox,
        f"""
        folder: {{file.directory: [name: @WORK@/d, require_in: [clean]]}}
        clean: {{file.recurse: [name: @WORK@/d, source: salt://mine, clean: true]}}
        other: {{{other}}}
        """,
    )
    assert sorted(os.listdir(sandbox.work / "d")) == ["a", "b"]


def test_clean_spares_what_a_managed_link_leads_to(sandbox, given_files, converge, tree):
    sandbox.write("states/s/a", "new")
    sandbox.write("states/s/sub/b", "new")
    given_files({"f/a": "-> a.real", "f/a.real": b"old", "f/sub": "-> sub.real", "f/sub.real/b": b"old"})
    converge("file.recurse", source="salt://s", clean=True)
    assert tree()["f/a.real"] == tree()["f/sub.real/b"] == b"new"


def test_a_link_that_became_a_file_or_folder_does_not_overwrite_its_target(sandbox, given_files, converge, tree):
    for path in ("a", "b", "cur/c", "v1/c"):
        sandbox.write(f"states/s/{path}", path)
    given_files({"f/a": "-> b", "f/b": b"b", "f/cur": "-> v1", "f/v1/c": b"v1/c"})
    converge("file.recurse", source="salt://s")
    assert [tree()[f"f/{path}"] for path in ("a", "b", "cur/c", "v1/c")] == [b"a", b"b", b"cur/c", b"v1/c"]


def test_retention_keeps_the_backup_that_a_kept_link_leads_to(sandbox, given_files, converge, tree):
    given_files({"f/1": b"", "f/2": b"", "f/latest": "-> 2"})
    for name in "12":
        os.utime(sandbox.work / "f" / name, (int(name), int(name)))
    converge("file.retention_schedule", retain={"most_recent": 1})
    assert list(tree()) == ["f", "f/2", "f/latest"]


def test_a_dry_run_follows_planned_links_and_other_spellings(sandbox, given_files):
    given_files({"v2/conf": b"same\n", "alias": "-> v2"})
    settle(
        sandbox,
        """
        link: {file.symlink: [name: @WORK@/current, target: v2]}
        through: {file.managed: [name: @WORK@/current/conf, contents: same]}
        new: {file.managed: [name: @WORK@/v2/new, contents: x]}
        again: {file.managed: [name: @WORK@/current/new, contents: x]}
        gone: {file.absent: [name: @WORK@/alias]}
        there: {file.exists: [name: @WORK@/current/new]}
        check: {file.missing: [name: @WORK@/alias/conf]}
        """,
    )


def test_clean_removes_neither_its_own_source_nor_an_excluded_file_in_a_files_way(sandbox, given_files, tree):
    sandbox.write("states/s/conf", "x")
    given_files({"f/conf/mine.local": b"x"})
    arguments = {"source": "salt://s", "clean": True}
    assert sandbox.state("file.recurse", sandbox.work / "f", exclude_pat="*.local", **arguments)["result"] is False
    assert "source itself" in sandbox.state("file.recurse", sandbox.root / "states", **arguments)["comment"]
    assert "f/conf/mine.local" in tree()


def test_looking_does_not_make_old_files_young(sandbox, given_files, tree):
    given_files({"f/old": b"x", "f/empty": None})
    for name in ("old", "empty"):
        os.utime(sandbox.work / "f" / name, (1, 1))
    sandbox.call("file.get_hash", str(sandbox.work / "f/old"))
    settle(sandbox, "f: {file.tidied: [name: @WORK@/f, age: 5, rmdirs: true]}")
    assert list(tree()) == ["f"]


def test_a_dry_run_sees_into_an_archive_that_is_yet_to_be_copied(sandbox):
    sandbox.write("states/app/conf", "old")
    sandbox.call("archive.tar", "cf", f"{sandbox.root}/states/a.tar", "app", cwd=f"{sandbox.root}/states")
    settle(
        sandbox,
        """
        copy: {file.managed: [name: @WORK@/a.tar, source: salt://a.tar]}
        unpack: {archive.extracted: [name: @WORK@/opt, source: @WORK@/a.tar]}
        edit: {file.replace: [name: @WORK@/opt/app/conf, pattern: old, repl: new]}
        """,
    )
