"""Undo moves back what a run moved, and never removes the last copy of anything."""

import os
import tempfile
from pathlib import Path

import pytest

from natron.engine.journal import images
from tests.support.trees import picture

LARGE = "precious\n" * 5000


@pytest.fixture
def small(sandbox):
    """Its journal has no room for LARGE."""
    sandbox.configure(journal_max_mb=0.1)
    sandbox.write("work/data/big", LARGE)
    sandbox.write("work/data/note", "small\n")
    sandbox.write("work/other", LARGE.upper())
    return sandbox


def apply(sandbox, sls):
    results = sandbox.apply(sls)
    assert all(result["result"] for result in results.values()), results
    return results


def undo(sandbox, jid="last", **options):
    return sandbox.call("journal.undo", jid, **options)


@pytest.mark.parametrize(
    "sls",
    [
        "@WORK@/new: {file.rename: [source: @WORK@/data/big]}",
        "@WORK@/a/b: {file.rename: [source: @WORK@/data, makedirs: true]}",
        "@WORK@/data: {file.symlink: [target: /tmp, backupname: @WORK@/data.bak]}",
        "@WORK@/other: {file.directory: [backupname: @WORK@/other.bak]}",
        "@WORK@/other: {file.replace: [pattern: PRECIOUS, repl: x]}",
        "@WORK@/a: {file.rename: [source: @WORK@/data]}\n@WORK@/b: {file.rename: [source: @WORK@/a/big]}",
        "@WORK@/a: {file.rename: [source: @WORK@/other]}\n@WORK@/other: {file.rename: [source: @WORK@/data/big]}",
        "@WORK@/copy: {file.copy: [source: @WORK@/other]}\n@WORK@/other: file.absent",
    ],
)
def test_what_is_too_large_for_the_journal_comes_back_from_where_the_run_left_it(small, sls):
    before = picture(small.work)
    apply(small, sls)
    assert undo(small)["status"] == "undone"
    assert picture(small.work) == before


def test_a_moved_file_comes_back_itself_and_the_undo_can_be_undone(small):
    inodes = {path: path.stat().st_ino for path in (small.work / "data").iterdir()}
    assert "warnings" not in apply(small, "move: {file.rename: [name: @WORK@/new, source: @WORK@/data]}")["move"]
    after = picture(small.work)
    assert sorted(step["action"] for step in undo(small)["steps"]) == ["move", "move", "remove", "restore"]
    assert {path: path.stat().st_ino for path in inodes} == inodes
    assert undo(small, small.call("journal.runs")[0]["jid"])["status"] == "undone"
    assert picture(small.work) == after


@pytest.mark.parametrize("largest_hashed", [images.LARGEST_HASHED, 100])
def test_a_move_across_file_systems_goes_back(small, monkeypatch, largest_hashed):
    monkeypatch.setattr(images, "LARGEST_HASHED", largest_hashed)
    before = picture(small.work)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as far:
        assert os.stat(far).st_dev != small.work.stat().st_dev
        apply(small, f"{far}/data: {{file.rename: [source: @WORK@/data]}}")
        assert undo(small)["status"] == "undone"
        assert (picture(small.work), os.listdir(far)) == (before, [])


def test_a_moved_file_that_was_written_since_keeps_those_writes(small):
    apply(small, "@WORK@/new: {file.rename: [source: @WORK@/other]}")
    small.write("work/new", f"{LARGE}more\n")
    assert undo(small)["status"] == undo(small, keep_edits=True)["status"] == "refused"
    assert undo(small, force=True)["status"] == "undone"
    assert (small.work / "other").read_text().endswith("more\n")


def test_a_moved_file_stays_while_its_old_place_is_taken(small):
    apply(small, "@WORK@/new: {file.rename: [source: @WORK@/other]}")
    small.write("work/other", LARGE)
    after = picture(small.work)
    assert not any(undo(small, **options)["result"] for options in ({}, {"keep_edits": True}, {"force": True}))
    assert picture(small.work) == after


@pytest.mark.parametrize(
    "sls",
    [
        "a: {file.rename: [name: @WORK@/a, source: @WORK@/other]}\n@WORK@/a: {file.append: [text: more]}",
        "@WORK@/t: {file.rename: [source: @WORK@/other]}\n@WORK@/other: {file.rename: [source: @WORK@/data/big]}\n"
        "@WORK@/data/big: {file.rename: [source: @WORK@/t]}",
    ],
)
def test_what_cannot_go_back_stays_and_the_undo_fails(small, sls):
    apply(small, sls)
    after = picture(small.work)
    assert undo(small, force=True)["result"] is False
    assert picture(small.work) == after


def test_a_copy_whose_source_has_gone_is_not_removed(small):
    apply(small, "@WORK@/copy: {file.copy: [source: @WORK@/other]}")
    (small.work / "other").unlink()
    assert undo(small)["status"] == "refused"
    assert undo(small, force=True)["status"] == "failed"
    assert (small.work / "copy").read_text() == LARGE.upper()


def test_force_does_not_delete_later_data_that_the_journal_cannot_keep(small):
    apply(small, "@WORK@/data/note: {file.directory: [force: true]}")
    later = Path(small.write("work/data/note/upload", LARGE))
    assert undo(small, force=True)["status"] == "failed"
    assert later.read_text() == LARGE
