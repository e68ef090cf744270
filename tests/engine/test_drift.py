import os
import subprocess

import pytest

from tests.support.fleet import RunningFleet
from tests.support.master import PATIENCE, until
from tests.support.trees import picture

SITE = """
@WORK@/motd: {file.managed: [contents: hello, mode: '0640']}
@WORK@/seed: {file.managed: [contents: first, replace: false]}
@WORK@/link: {file.symlink: [target: motd]}
@WORK@/tree: {file.recurse: [source: 'salt://tree']}
@WORK@/old: file.absent
@WORK@/skipped: {file.managed: [contents: never, unless: 'true']}
"""


@pytest.fixture
def watched(sandbox):
    sandbox.configure(drift="repair")
    sandbox.write("states/tree/a/leaf", "leaf")
    sandbox.write("states/site.sls", SITE)
    sandbox.write("states/top.sls", "base: {'*': [site]}")
    sandbox.call("state.apply")
    return sandbox


def drifted(sandbox):
    return {os.path.basename(each["name"]): list(each["differs"]) for each in sandbox.call("drift.status")}


@pytest.mark.parametrize("how", ["run", "undo"])
def test_what_was_changed_with_the_watch_off_is_not_repaired_later(watched, how):
    watched.configure(drift=None)
    watched.call("state.apply", test=True)
    watched.configure(drift="repair")
    assert watched.call("drift.watched")

    watched.configure(drift=None)
    if how == "run":
        watched.state("file.managed", watched.work / "motd", contents="newer")
    else:
        watched.call("journal.undo", "last")
    left = picture(watched.work)
    watched.configure(drift="repair")
    assert watched.call("drift.repair") == [] and picture(watched.work) == left


def test_drift_is_found_repaired_and_can_be_brought_back(watched):
    work = watched.work
    assert drifted(watched) == {}
    for name in ("motd", "seed", "old", "skipped"):
        (work / name).write_text("edited")
    (work / "motd").chmod(0o666)
    (work / "link").unlink()
    (work / "tree/a/leaf").unlink()
    (work / "tree/a/leaf").symlink_to(work / "seed")
    assert drifted(watched) == {"motd": ["mode", "content"], "link": ["type"], "leaf": ["type"], "old": ["type"]}

    assert all(each["repaired"] for each in watched.call("drift.repair"))
    assert drifted(watched) == {}
    assert [(work / name).read_text() for name in ("link", "tree/a/leaf", "seed")] == ["hello\n", "leaf", "edited"]

    watched.call("journal.undo", "last")
    assert (work / "motd").read_text() == "edited"
    assert drifted(watched) == {}


def test_a_run_takes_in_its_own_changes_and_not_earlier_drift(watched):
    (watched.work / "tree/a/leaf").write_text("by hand")
    watched.apply("@WORK@/motd: {file.append: [text: more]}")
    assert drifted(watched) == {"leaf": ["content"]}


def test_what_leaves_the_highstate_is_no_longer_watched(watched):
    watched.apply("@WORK@/extra: {file.managed: [contents: x]}")
    watched.write("states/site.sls", "@WORK@/motd: {file.managed: [contents: hello]}")
    watched.call("state.apply")
    assert sorted(map(os.path.basename, watched.call("drift.watched"))) == ["extra", "motd"]
    assert watched.call("drift.forget", "*/extra") == [f"{watched.work}/extra"]


def test_only_file_absent_has_a_new_file_removed(watched):
    watched.apply("@WORK@/optional: {file.managed: [create: false]}\n@WORK@/undone: {file.managed: [contents: x]}")
    watched.call("journal.undo", "last")
    for name in ("optional", "undone"):
        (watched.work / name).write_text("by hand")
    assert watched.call("drift.repair") == []


def test_a_file_whose_content_is_not_watched_is_not_made_again_empty(watched):
    (watched.work / "seed").unlink()
    [finding] = watched.call("drift.repair")
    assert (finding["repaired"], (watched.work / "seed").exists()) == (False, False)


def test_a_disabled_sls_is_not_repaired(watched):
    watched.call("state.disable", "site")
    (watched.work / "motd").write_text("edited")
    [finding] = watched.call("drift.repair")
    assert (finding["repaired"], (watched.work / "motd").read_text()) == (False, "edited")


def test_the_daemon_reports_and_repairs_even_with_no_master(tmp_path):
    with RunningFleet(tmp_path) as fleet:
        mine = f"{tmp_path}/{{{{ grains.id }}}}"
        edits = "".join(f"{word}: {{file.append: [name: '{mine}.conf', text: {word}]}}\n" for word in ("one", "two"))
        fleet.write("states/motd.sls", f"{edits}{mine}.txt: {{file.managed: [contents: hello]}}")
        fixer, _ = fleet.add("fixer", drift="repair"), fleet.add("teller", drift="report")
        assert [each.state for each in fleet.fleet.returns("*", "state.apply", ["motd"]).values()] == ["done"] * 2
        fleet.stop()
        fixer.stop()
        fixer.start()
        for name in ("fixer", "teller"):
            (tmp_path / f"{name}.txt").write_text("edited")
        until(lambda: "It was repaired" in fixer.log)
        assert [(tmp_path / f"{name}.txt").read_text() for name in ("fixer", "teller")] == ["hello\n", "edited"]
        fleet.start()
        events = fleet.fleet.events(["natron/minion/*/drift"], after=0, timeout=PATIENCE)
        told = {event.data["id"]: event.data["data"]["repaired"] for event in (next(events), next(events))}
        assert told == {"fixer": True, "teller": False}
        (tmp_path / "fixer.conf").write_text("mine\n")
        until(lambda: fixer.log.count("It was repaired") == 3)
        assert (tmp_path / "fixer.conf").read_text() == "mine\none\ntwo\n"


@pytest.mark.parametrize(
    "edit",
    [
        "mkdir old; echo data > old/upload",
        "rm link; mkdir link; echo data > link/upload",
        "head -c 90000 /dev/zero > motd",
        "mv tree/a tree/b; echo other > tree/b/leaf; ln -s b tree/a",
    ],
)
def test_a_repair_destroys_nothing_that_cannot_be_had_again(watched, edit):
    watched.configure(journal_max_mb=0.1)
    subprocess.run(edit, shell=True, check=True, cwd=watched.work)
    before, outcome = picture(watched.work), watched.run("drift.repair")
    assert outcome.retcode and all(each["reason"] for each in outcome.value)
    assert picture(watched.work) == before


def test_an_edit_during_a_dry_run_is_still_drift(watched):
    watched.apply("a: {test.nop: [unless: 'echo edited > @WORK@/motd']}", test=True)
    assert drifted(watched) == {"motd": ["content"]}


def test_a_damaged_baseline_is_named_and_stops_no_run(watched):
    path = watched.context().state_path("drift", "baseline.json")
    with open(path, "w") as file:
        file.write('{"version": 1, "watches": [{}]}')
    assert watched.run("state.apply").retcode == 0
    assert f"{path} is damaged" in watched.run("drift.status").value


NO_ROOT = "root: {file.replace: [name: @WORK@/sshd, pattern: '^PermitRootLogin .*', repl: PermitRootLogin no]}"


@pytest.fixture
def sshd(sandbox):
    sandbox.configure(drift="repair")
    (path := sandbox.work / "sshd").write_text("Port 22\nPermitRootLogin yes\n")
    return path


def test_only_the_edited_part_of_a_file_is_watched_and_repaired(sandbox, sshd):
    sandbox.apply(NO_ROOT)
    sshd.write_text("Port 2222\nPermitRootLogin no\n")
    assert drifted(sandbox) == {}
    sshd.write_text("Port 2222\nPermitRootLogin yes\n")
    assert drifted(sandbox) == {"sshd": ["plan"]}
    sandbox.apply("@WORK@/sshd: {file.append: [text: UseDNS no]}")
    assert [(each["state"], each["repaired"]) for each in sandbox.call("drift.repair")] == [("root", True)]
    assert sshd.read_text() == "Port 2222\nPermitRootLogin no\nUseDNS no\n"
    sandbox.call("journal.undo", "last")
    assert "PermitRootLogin yes" in sshd.read_text() and drifted(sandbox) == {}


@pytest.mark.parametrize(
    "later",
    [
        NO_ROOT.replace("Login no", "Login yes"),
        NO_ROOT.replace("Login no", "Login yes").replace("root:", "other:"),
        NO_ROOT.replace("]}", ", unless: 'true']}"),
        "@WORK@/sshd: {file.managed: [contents: PermitRootLogin yes]}",
    ],
)
def test_a_repair_does_not_bring_back_what_a_later_run_overruled(sandbox, sshd, later):
    sandbox.apply(NO_ROOT)
    sandbox.apply(later)
    sshd.write_text("PermitRootLogin yes\n")
    assert sandbox.call("drift.repair") == []


def test_a_state_that_never_settles_is_not_watched(sandbox, sshd):
    sandbox.apply("@WORK@/sshd: {file.replace: [pattern: '22', repl: '222']}")
    assert sandbox.call("drift.watched") == {}


def test_a_repair_deploys_nothing_new_from_the_tree(sandbox, sshd):
    sandbox.write("states/more", "UseDNS no\n")
    sandbox.apply("@WORK@/sshd: {file.append: [source: 'salt://more']}")
    sandbox.write("states/more", "Unreviewed yes\n")
    [finding] = sandbox.call("drift.repair")
    assert "Apply its SLS" in finding["reason"] and "Unreviewed" not in sshd.read_text()


def test_kept_arguments_are_sealed_and_stay_secret(sandbox, sshd):
    sandbox.set_pillar({"password": "Zq9xKp2Lm7"})
    sandbox.apply("a: {file.keyvalue: [name: @WORK@/sshd, key: Port, separator: ' ', value: {{ pillar.password }}]}")
    sandbox.set_pillar({})
    sshd.write_text("Port 22\n")
    with open(sandbox.context().state_path("drift", "baseline.json")) as file:
        assert "Zq9xKp2Lm7" not in f"{file.read()} {sandbox.call('drift.status')} {sandbox.call('drift.repair')}"
    assert sshd.read_text() == "Port Zq9xKp2Lm7\n"


@pytest.mark.system
def test_a_checkout_drifts_by_its_own_changes_and_not_by_upstream(sandbox):
    def sh(script):
        subprocess.run(script, shell=True, check=True, cwd=sandbox.work)

    commit = "git -C origin -c user.name=a -c user.email=a@b commit -qam more"
    sh(f"git init -q origin; echo 1 > origin/f; git -C origin add f; {commit}")
    sandbox.configure(drift="repair")
    sandbox.apply("@WORK@/origin: {git.latest: [target: @WORK@/app]}")
    sh(f"echo 2 > origin/f; {commit}; touch app/untracked")
    assert drifted(sandbox) == {}
    sh("echo mine > app/f")
    [finding] = sandbox.call("drift.repair")
    assert (finding["differs"], finding["repaired"]) == ({"git.diff": "changed"}, False)


def test_an_edit_during_a_run_that_could_not_have_made_it_is_drift(watched):
    watched.apply("@WORK@/new: {file.managed: [contents: x, onlyif: 'echo edited > @WORK@/motd']}")
    watched.apply("echo edited > @WORK@/tree/a/leaf: cmd.run")
    assert drifted(watched) == {"motd": ["content"]}
