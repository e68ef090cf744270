"""The journal under damage, full disks, wrong clocks and kills."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from natron.engine.journal import clock, log
from natron.engine.lock import exclusive_run, running_states
from tests.support.chroot import DebianRoot
from tests.support.master import NATRON
from tests.support.trees import picture

DAY = 86400
TWO = "@WORK@/a: {file.managed: [contents: new]}\n@WORK@/b: {file.managed: [contents: new]}"


@pytest.fixture
def applied(sandbox):
    sandbox.state("file.managed", sandbox.work / "a", contents="old")
    sandbox.write("work/b", "old\n")
    sandbox.apply(TWO)
    return sandbox


def latest(sandbox, part):
    return max(Path(sandbox.context().state_path("journal")).glob(f"*.{part}"))


def contents(sandbox):
    return [(sandbox.work / name).read_text() for name in "ab"]


DAMAGE = {
    "emptied": lambda data: b"",
    "halved": lambda data: data[: len(data) // 2],
    "zeroed": lambda data: bytes(len(data)),
    "last line lost": lambda data: b"".join(data.splitlines(keepends=True)[:-1]),
    "one byte": lambda data: data.replace(b"33188", b"33189", 1).replace(b"old", b"olt", 1),
    "version": lambda data: data.replace(b'"version":1', b'"version":9').replace(b"old", b"olt", 1),
    "other JSON": lambda data: b"[]\n7\n",
}


@pytest.mark.parametrize("part", ["log", "data"])
@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("has_record", [True, False])
def test_damage_is_named_and_fails_the_undo(applied, part, damage, has_record):
    path, jid = latest(applied, part), applied.call("journal.runs")[0]["jid"]
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    if not has_record and damage != "version":
        latest(applied, "run").unlink()
    outcome = applied.run("journal.undo", "last")
    assert (outcome.retcode, outcome.value["jid"]) == (1, jid)
    assert any(str(path) in step["reason"] for step in outcome.value["steps"])
    assert set(contents(applied)) <= {"old\n", "new\n"}
    assert len(applied.call("journal.runs")) >= 2


@pytest.mark.parametrize("damage", ["emptied", "halved", "zeroed", "last line lost", "other JSON"])
def test_the_log_is_enough_when_the_record_is_damaged(applied, damage):
    path = latest(applied, "run")
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    shown = applied.call("journal.show")
    assert (shown["outcome"], shown["changed"]) == ("damaged", 2)
    assert applied.call("journal.undo", "last")["status"] == "undone"
    assert contents(applied) == ["old\n"] * 2


@pytest.mark.parametrize("damage", ["emptied", "halved", "zeroed", "last line lost", "other JSON"])
def test_a_watch_does_not_call_a_damaged_record_a_success(applied, damage):
    path, jid = latest(applied, "run"), applied.call("journal.runs")[0]["jid"]
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    done = subprocess.run([NATRON, "watch", "-c", applied.config_dir, "--local", jid], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith(("The journal's record of the run is damaged", "The run was stopped before it ended"))


def test_the_old_content_and_its_line_are_synced_before_the_change(sandbox, monkeypatch):
    target, synced = sandbox.write("work/a", "old\n"), []

    def sync(descriptor):
        synced.append((os.readlink(f"/proc/self/fd/{descriptor}").rpartition(".")[2], target.read_text()))

    monkeypatch.setattr(log, "_sync", sync)
    sandbox.state("file.managed", target, contents="new")
    assert synced == [("data", "old\n"), ("log", "old\n"), ("log", "new\n")]


def test_new_files_share_one_sync_and_are_undone_after_a_power_cut(sandbox, monkeypatch):
    on_disk = []
    with monkeypatch.context() as patched:
        patched.setattr(log, "_sync", lambda descriptor: on_disk.append(latest(sandbox, "log").read_bytes()))
        sandbox.apply(TWO)
    assert len(on_disk) == 2  # Before the first file, and at the end.
    latest(sandbox, "run").rename(latest(sandbox, "run").with_suffix(".open"))
    latest(sandbox, "log").write_bytes(on_disk[0])
    monkeypatch.setattr(clock, "_boot", lambda: "another")
    assert sandbox.call("journal.undo", "last")["status"] == "undone"
    assert picture(sandbox.work) == {}


@pytest.mark.parametrize("days", [40, -40])
def test_runs_under_a_wrong_clock_keep_their_place_and_erase_nothing(applied, monkeypatch, days):
    applied.write("states/site.sls", TWO)
    plan, right = applied.call("state.plan", "site", save=True)["plan"], time.time_ns
    with monkeypatch.context() as wrong:
        wrong.setattr(time, "time_ns", lambda: right() + days * DAY * 10**9)
        wrong.setattr(time, "time", lambda: time.time_ns() / 1e9)
        applied.call("state.plan", "site", save=True)
        applied.apply(TWO.replace("new", "wrong"))
        assert applied.call("journal.undo", "last")["status"] == "undone"
        assert contents(applied) == ["new\n"] * 2
    assert applied.run("state.apply_plan", plan).retcode == 0
    applied.apply(TWO.replace("new", "right"))
    assert applied.call("journal.undo", "last")["status"] == "undone"
    assert [run["undoable"] for run in applied.call("journal.runs")].count(True) == 6


def test_runs_and_plans_expire_once_the_time_has_really_passed(applied, monkeypatch):
    applied.write("states/site.sls", TWO)
    plan, now = applied.call("state.plan", "site", save=True)["plan"], clock.moment()
    later = now | {key: now[key] + 31 * DAY for key in ("started", "uptime")}
    monkeypatch.setattr(clock, "moment", lambda: later)
    applied.apply(TWO)
    assert len(applied.call("journal.runs")) == 1
    assert "expired" in applied.run("state.apply_plan", plan).value


@pytest.mark.parametrize("files", [TWO, ""])
def test_a_killed_run_shows_what_it_changed_and_is_the_last(applied, files):
    if (child := os.fork()) == 0:
        try:
            applied.apply(f"{files.replace('new', 'newer')}\nstop: {{cmd.run: [name: kill -9 {os.getpid()}]}}")
        finally:
            os._exit(0)
    assert os.WTERMSIG(os.waitpid(child, 0)[1]) == signal.SIGKILL
    shown = applied.call("journal.show")
    assert (shown["outcome"], shown["changed"], shown["states"][-1]["result"]) == (
        "interrupted",
        1 + 2 * bool(files),
        None,
    )
    assert applied.call("journal.undo", "last")["status"] == ("partial" if files else "irreversible")
    assert contents(applied) == ["new\n"] * 2


def test_a_partial_undo_stays_partial(sandbox):
    sandbox.apply(f"{TWO}\n'true': cmd.run")
    assert [sandbox.run("journal.undo", "last").retcode for _ in range(2)] == [1, 1]
    run = sandbox.call("journal.runs")[-1]
    assert (picture(sandbox.work), run["undone"], run["partly_undone"]) == ({}, False, True)
    assert sandbox.run("journal.undo", "123").retcode == 1


def test_a_run_says_at_once_that_a_file_was_too_large_to_save(sandbox):
    sandbox.configure(journal_max_mb=0.1)
    path = sandbox.write("work/a", "x" * 50_000)
    [warning] = sandbox.state("file.absent", path)["warnings"]
    assert "cannot be undone" in warning and str(path) in warning


def test_a_queued_run_says_what_it_waits_for(sandbox):
    first, second, heard = exclusive_run(sandbox.context(), False), sandbox.context(), []
    first.__enter__()
    second.on_progress = lambda kind, data: (heard.append(data["text"]), first.__exit__(None, None, None))
    with exclusive_run(second, True):
        assert len(running_states(second)) == 1
    assert f"PID {os.getpid()}" in heard[0]


@pytest.mark.system
@pytest.mark.parametrize(
    "spoil", ["cat /dev/zero > /var/lib/natron/filler || true", "mount -o remount,ro /var/lib/natron"]
)
def test_a_full_or_read_only_state_disk_stops_no_run_and_no_undo(spoil):
    with DebianRoot("mount") as root:
        root.write("/etc/natron/minion", "file_client: local\ndrift: report\n")
        root.sh("mkdir -p /var/lib/natron; mount -t tmpfs -o size=256k none /var/lib/natron; echo old > /srv/a")
        call = f"{NATRON} call --out=json"
        root.sh(f"{call} state.single file.managed /srv/a contents=new; {spoil}")
        root.sh(f"{call} state.single file.absent /srv/a test=True; {call} state.single test.nop idle")
        root.sh(f"{call} journal.undo last")
        assert root.read("/srv/a") == "old\n"
        assert "This cannot be undone: the journal stopped" in root.sh(f"{call} state.single file.absent /srv/a")
        root.sh(f"test ! -e /srv/a; ! {call} journal.undo last")
