import json
import os
import shutil
import stat
from pathlib import Path

import pytest

from natron.errors import CommandError
from tests.support.trees import picture

SITE = """
    conf: {file.managed: [name: @WORK@/conf, contents: new, mode: '0600']}
    page: {file.managed: [name: @WORK@/www/page, contents: hello, makedirs: true]}
"""


@pytest.fixture
def applied(sandbox):
    sandbox.write("work/conf", "old\n")
    sandbox.apply(SITE)
    return sandbox


def undo(sandbox, jid="last", **options):
    answer = sandbox.call("journal.undo", jid, **options)
    return answer["status"], {os.path.basename(step["name"]): step["outcome"] for step in answer["steps"]}


def files_of(sandbox):
    return sorted(Path(sandbox.context().opts.paths.state, "journal").iterdir())


def test_a_preview_changes_nothing(applied):
    before = picture(applied.work)
    assert undo(applied, test=True) == ("pending", {"conf": "pending", "www": "pending", "page": "pending"})
    assert picture(applied.work) == before


def test_last_skips_runs_that_changed_nothing_and_never_walks_further_back(applied):
    applied.apply(SITE.replace("new", "newer"))
    applied.apply(SITE.replace("new", "newer"))
    assert undo(applied) == ("undone", {"conf": "done"})
    assert undo(applied) == ("already undone", {})
    assert (applied.work / "conf").read_text() == "new\n"


def test_a_later_edit_stops_everything_until_it_is_kept_or_forced(applied):
    applied.write("work/conf", "NEW\n")
    edited = picture(applied.work)
    assert applied.run("journal.undo", "last").retcode == 1
    assert picture(applied.work) == edited
    assert undo(applied, keep_edits=True) == ("partial", {"conf": "edited", "www": "done", "page": "done"})
    assert picture(applied.work) == {"conf": edited["conf"]}
    assert undo(applied, force=True) == ("undone", {"conf": "done"})
    assert (applied.work / "conf").read_text() == "old\n"
    undo(applied, applied.call("journal.runs")[0]["jid"])
    assert (applied.work / "conf").read_text() == "NEW\n"


def test_a_refusal_names_the_later_job_and_lifts_when_that_is_undone(applied):
    applied.apply(SITE.replace("new", "newer"))
    second, first = (run["jid"] for run in applied.call("journal.runs"))
    [step] = [step for step in applied.call("journal.undo", first)["steps"] if step["outcome"] == "edited"]
    assert step["reason"] == f"changed by job {second} since the run"
    assert [undo(applied, jid)[0] for jid in (second, first)] == ["undone", "undone"]
    assert (applied.work / "conf").read_text() == "old\n"


def test_a_new_folder_that_has_gained_files_stays_even_when_forced(applied):
    applied.write("work/www/upload", "a customer's")
    assert undo(applied, force=True) == ("partial", {"conf": "done", "page": "done", "www": "irreversible"})
    assert set(picture(applied.work)) == {"conf", "www", "www/upload"}


def test_it_never_writes_through_a_link_that_has_replaced_a_folder(sandbox):
    sandbox.write("work/home/rc", "old")
    sandbox.state("file.absent", sandbox.work / "home/rc")
    (sandbox.work / "home").rmdir()
    (sandbox.work / "other").mkdir()
    (sandbox.work / "home").symlink_to("other")
    assert undo(sandbox) == ("refused", {"rc": "edited"})
    assert undo(sandbox, force=True) == ("failed", {"rc": "failed"})
    assert not list((sandbox.work / "other").iterdir())


def test_a_deleted_tree_returns_with_odd_names_pipes_and_times(sandbox):
    odd = sandbox.write(os.fsdecode(b"work/d/\xff\nname"), b"\0\1")
    os.utime(odd, (5, 5))
    os.mkfifo(sandbox.work / "d/pipe")
    before = picture(sandbox.work)
    sandbox.state("file.directory", sandbox.work / "d", clean=True)
    assert set(picture(sandbox.work)) == {"d"}
    undo(sandbox)
    assert picture(sandbox.work) == before
    assert odd.stat().st_mtime == 5


def test_a_change_of_mode_saves_no_content_and_spares_later_writes(sandbox):
    log = sandbox.write("work/logs/log", "first\n")
    sandbox.state("file.directory", log.parent, file_mode="0600", recurse=["mode"])
    assert ".data" not in {path.suffix for path in files_of(sandbox)}
    log.write_text("second\n")
    assert undo(sandbox)[0] == "undone"
    assert (log.read_text(), stat.S_IMODE(log.stat().st_mode)) == ("second\n", 0o644)


@pytest.mark.parametrize("with_files", [False, True])
def test_commands_that_ran_are_listed_as_irreversible(sandbox, with_files):
    sandbox.apply(f"{SITE * with_files}\n    ran: {{cmd.run: [name: 'true']}}\n    not: {{cmd.run: [unless: 'true']}}")
    steps = sandbox.call("journal.undo", "last")["steps"]
    assert [step["state"] for step in steps if step["outcome"] == "irreversible"] == ["ran"]


def test_parallel_and_nested_states_share_the_journal(sandbox):
    sandbox.write("states/inner.sls", "@WORK@/inner: {file.managed: [contents: x]}")
    parallel = "".join(f"@WORK@/{n}: {{file.managed: [contents: x, parallel: true]}}\n" for n in range(8))
    sandbox.apply(f"{parallel}nest: {{module.run: [state.apply: [inner]]}}")
    assert len(picture(sandbox.work)) == 9
    undo(sandbox)
    assert picture(sandbox.work) == {}


def test_the_record_says_why_each_state_ran_and_what_it_changed(sandbox):
    sandbox.apply("""
        conf: {file.managed: [name: @WORK@/conf, contents: new]}
        react: {test.nop: [onchanges: [conf]]}
        rescue: {test.nop: [onfail: [conf]]}
    """)
    conf, react, rescue = sandbox.call("journal.show")["states"]
    assert (conf["function"], conf["changed"], conf["paths"]) == ("file.managed", True, [f"{sandbox.work}/conf"])
    assert (react["ran"], react["reason"], react["causes"]) == (True, "onchanges", [conf["tag"]])
    assert (rescue["ran"], rescue["reason"], rescue["needs"]) == (False, "onfail_unmet", [conf["tag"]])
    [change] = sandbox.call("journal.changes", f"{sandbox.work}/conf")
    assert (change["state"], change["sls"], change["action"]) == ("conf", "sandbox", "created")


def test_dry_runs_and_a_disabled_journal_record_nothing(sandbox):
    sandbox.apply(SITE, test=True)
    sandbox.configure(journal=False)
    sandbox.apply(SITE)
    assert sandbox.call("journal.runs") == []


def test_it_is_private(applied):
    files = files_of(applied)
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    assert stat.S_IMODE(files[0].parent.stat().st_mode) == 0o700


def test_the_oldest_runs_go_when_it_is_full(sandbox):
    sandbox.configure(journal_max_mb=0.1)
    for letter in "abcdefghij":
        sandbox.state("file.managed", sandbox.work / "f", contents=letter * 20_000)
        assert sum(path.stat().st_size for path in files_of(sandbox)) <= 0.1 * 2**20
    runs = sandbox.call("journal.runs")
    assert [run["undoable"] for run in runs] == [True] * 3 + [False] * 7
    assert sandbox.call("journal.undo", runs[-1]["jid"])["steps"][0]["reason"] == "its journal has expired"


def test_old_runs_go(applied):
    applied.configure(journal_keep_days=0)
    applied.apply(SITE)
    assert [path.suffix for path in files_of(applied)] == [".run"]


def test_a_file_too_large_to_save_is_still_changed_and_listed(sandbox):
    sandbox.configure(journal_max_mb=0.1)
    sandbox.write("work/conf", "x" * 200_000)
    sandbox.apply(SITE)
    assert undo(sandbox) == ("partial", {"conf": "irreversible", "www": "done", "page": "done"})
    assert (sandbox.work / "conf").read_text() == "new\n"


def test_a_run_that_outgrows_the_journal_warns_and_goes_on(sandbox):
    sandbox.configure(journal_max_mb=0.01)
    for number in range(200):
        sandbox.write(f"work/d/{number}", "")
    result = sandbox.state("file.absent", sandbox.work / "d")
    assert result["result"] is True and "cannot be undone" in result["warnings"][0]
    assert undo(sandbox) == ("irreversible", {"the rest of the run": "irreversible", "file.absent": "irreversible"})


def test_a_journal_that_cannot_be_written_warns_and_goes_on(sandbox):
    Path(sandbox.context().state_path("journal")).touch()
    result = sandbox.state("file.managed", sandbox.work / "f", contents="x")
    assert result["result"] is True and "the journal stopped" in result["warnings"][0]


def test_damaged_content_is_never_restored(applied):
    [data] = [path for path in files_of(applied) if path.suffix == ".data"]
    data.write_text("0ld\n")
    assert undo(applied)[1]["conf"] == "irreversible"
    assert (applied.work / "conf").read_text() == "new\n"


def test_a_torn_last_line_is_ignored_and_a_newer_format_refused(applied):
    [log] = [path for path in files_of(applied) if path.suffix == ".log"]
    head, rest = log.read_text().split("\n", 1)
    log.write_text(f'{head}\n{rest}{{"begin":')
    assert undo(applied, test=True)[0] == "pending"
    for path in (log, log.with_suffix(".run")):
        path.write_text(f"{json.dumps(json.loads(head) | {'version': 2})}\n{rest}")
    with pytest.raises(CommandError, match="newer Natron"):
        undo(applied)


def test_an_extracted_archive_is_taken_out_again(sandbox):
    sandbox.write("packed/app/bin/run", "new")
    shutil.make_archive(sandbox.root / "states/app", "tar", sandbox.root / "packed", "app")
    sandbox.write("work/app/bin/run", "old")
    before = picture(sandbox.work)
    assert sandbox.state("archive.extracted", sandbox.work, source="salt://app.tar", overwrite=True)["changes"]
    assert undo(sandbox)[0] == "undone"
    assert picture(sandbox.work) == before


def test_a_hard_linked_file_that_was_edited_in_place_stays_linked(sandbox):
    one = sandbox.write("work/one", "old\n")
    os.link(one, sandbox.work / "two")
    sandbox.state("file.append", one, text="new")
    undo(sandbox)
    assert (one.read_text(), one.samefile(sandbox.work / "two")) == ("old\n", True)


def test_secrets_stay_out_of_the_record(sandbox):
    sandbox.write("states/site.sls", "use-hunter22: {test.fail_without_changes: [comment: hunter22 was refused]}")
    ctx = sandbox.context()
    ctx.secrets.add("hunter22")
    ctx.call("state.apply", "site")
    [record] = files_of(sandbox)
    assert "was refused" in record.read_text() and "hunter22" not in record.read_text()


def test_undo_spares_a_hard_link_that_is_now_the_last_name(sandbox):
    sandbox.write("work/f", "data")
    sandbox.apply("@WORK@/n: {file.hardlink: [target: @WORK@/f]}")
    (sandbox.work / "f").unlink()
    assert sandbox.run("journal.undo", "last").value["status"] == "refused"
    assert (sandbox.work / "n").read_text() == "data"
