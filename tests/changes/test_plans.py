import base64
import subprocess
from pathlib import Path

import pytest

from natron.changes.grouping import group_plans, plan_as_text
from natron.changes.saved import load_plan
from natron.config import Config
from natron.engine.journal.recorder import Recorder
from natron.errors import RefusedError, UsageError
from natron.output.text import Style
from natron.wire.fleet import Return
from tests.support.trees import picture

TREE = """
    conf: {file.managed: [name: @WORK@/conf, source: salt://conf, show_changes: false]}
    key: {file.managed: [name: @WORK@/key, contents_pillar: key]}
    job: {cmd.script: [name: salt://job.sh, cwd: @WORK@, env: {N: {{ pillar.get('n', 1) }} }]}
    settled: {file.managed: [name: @WORK@/settled, contents: same]}
"""


@pytest.fixture
def plan(sandbox):
    sandbox.set_pillar({"key": "first"})
    for path, text in {"conf": "new\n", "job.sh": "#!/bin/sh\ntouch ran\n", "site.sls": TREE}.items():
        sandbox.write(f"states/{path}", text)
    sandbox.write("work/conf", "old\n")
    sandbox.write("work/settled", "same\n")
    return sandbox.call("state.plan", "site", save=True)


def test_a_plan_lists_what_is_due_and_is_applied_once(sandbox, plan):
    assert [state["id"] for state in plan["states"]] == ["conf", "key", "job"]
    assert "first" not in str(plan)
    assert sandbox.run("state.apply_plan", plan["plan"]).retcode == 0
    assert {path.name for path in sandbox.work.iterdir()} == {"conf", "key", "ran", "settled"}
    with pytest.raises(RefusedError, match="already applied"):
        sandbox.call("state.apply_plan", plan["plan"])


@pytest.mark.parametrize(
    ("path", "text", "reason"),
    [
        ("states/conf", "NEW\n", "conf (file.managed) would now make a different change"),
        ("work/conf", "OLD\n", "conf (file.managed) would now make a different change"),
        ("work/conf", "new\n", "conf (file.managed) was planned, and is no longer due"),
        ("work/settled", "drifted\n", "settled (file.managed) is now due, and was not planned"),
        ("pillar/sandbox.sls", "key: other", "key (file.managed) would now make a different change"),
        ("pillar/sandbox.sls", "{key: first, n: 2}", "job (cmd.script) would now make a different change"),
        ("states/job.sh", "#!/bin/sh\ntouch other\n", "job (cmd.script) would now make a different change"),
    ],
)
def test_a_plan_that_has_changed_is_refused_even_where_a_dry_run_shows_no_difference(sandbox, plan, path, text, reason):
    sandbox.write(path, text)
    outcome = sandbox.run("state.apply_plan", plan["plan"])
    assert (outcome.retcode, outcome.value[1:]) == (1, [reason])
    assert not (sandbox.work / "key").exists()


def test_a_new_state_that_is_already_settled_does_not_void_a_plan(sandbox, plan):
    sandbox.write("states/site.sls", f"    first: test.nop{TREE}")
    assert sandbox.run("state.apply_plan", plan["plan"]).retcode == 0


@pytest.mark.parametrize("plan_id", ["1", "../journal"])
def test_an_unknown_plan_is_refused(sandbox, plan_id):
    with pytest.raises(RefusedError, match="plan"):
        sandbox.call("state.apply_plan", plan_id)


def test_only_a_file_that_anyone_could_read_is_shown(sandbox):
    sandbox.write("states/site.sls", """
        open: {file.managed: [name: @WORK@/open, contents: words]}
        shut: {file.managed: [name: @WORK@/shut, contents: words, mode: '0640']}
        mute: {file.managed: [name: @WORK@/mute, contents: words, no_log: true]}
    """)  # fmt: skip
    states = sandbox.call("state.plan", "site")["states"]
    assert [state["id"] for state in states if "words" in str(state)] == ["open"]


def test_a_return_that_is_no_plan_is_an_error_of_that_minion_alone():
    values = {"a": {"states": []}, "b": {"states": [{"id": 1}]}, "c": ["Bad SLS"], "d": ["Bad SLS"]}
    plan = group_plans({name: Return("1", name, "done", 0, None, value) for name, value in values.items()})
    assert plan["unchanged"] == ["a"]
    assert [each["minions"] for each in plan["errors"]] == [["b"], ["c", "d"]]


def test_an_edit_that_salt_shows_no_diff_for_gets_one(sandbox):
    path = sandbox.write("work/app.ini", "[s]\nk = 1\n")
    sandbox.write("states/site.sls", "@WORK@/app.ini: {ini.options_present: [sections: {s: {k: 2}}]}")
    assert "-k = 1\n+k = 2\n" in sandbox.call("state.plan", "site")["states"][0]["files"][str(path)]
    path.chmod(0o600)
    assert sandbox.call("state.plan", "site")["states"][0]["files"] == {str(path): "10 bytes"}


@pytest.mark.parametrize(
    ("changes", "groups"), [({"diff": "--- \n+++ \n@@ -1 +1 @@\n-a\n+b\n"}, 1), ({"removed": 1}, 2)]
)
def test_only_a_diff_is_grouped_across_different_paths(changes, groups):
    state = {"id": "x", "function": "file.x", "result": None, "changes": changes, "files": {}}
    plans = {name: {"states": [state | {"name": f"/etc/{name}", "comment": f"/etc/{name} is due"}]} for name in "ab"}
    [grouped] = group_plans({name: Return("1", name, "done", 0, None, plan) for name, plan in plans.items()})["states"]
    assert len(grouped["groups"]) == groups
    assert grouped["groups"][0]["other_paths"] == ["/etc/b"] * (groups == 1)


def plan_of(sandbox, sls, **options):
    sandbox.write("states/site.sls", sls)
    return sandbox.call("state.plan", "site", save=True, **options)


def rows(plan, work):
    found = [row for state in plan["states"] for row in state["paths"]]
    return {f"{row['action']} {row['path']}".replace(f"{work}/", ""): row["detail"] for row in found}


def test_a_plan_shows_each_path_and_what_cannot_be_undone(sandbox):
    sandbox.configure(journal_max_mb=0.1)
    for name, text in {"old/in/junk": "x" * 50_000, "d": "file", "d.bak": "older", "conf": "a\n", "key": ""}.items():
        sandbox.write(f"work/{name}", text)
    plan = plan_of(sandbox, """
        @WORK@/old: file.absent
        @WORK@/d: {file.directory: [backupname: @WORK@/d.bak, force: true, mode: '0750']}
        @WORK@/conf: {file.replace: [pattern: a, repl: b]}
        idle: {file.absent: [name: @WORK@/none, colour: red]}
        @WORK@/key: {file.managed: [mode: '0600', replace: false]}
        @WORK@/new: {file.managed: [contents: x, mode: '0640', user: to-come]}
        'true': cmd.run
    """)  # fmt: skip
    shown = rows(plan, sandbox.work)
    assert {"delete old", "delete old/in", "delete old/in/junk", "replace d"} <= shown.keys()
    assert "in place of a file of 5 bytes" in shown["move d.bak"] and "mode 0750" in shown["replace d"]
    assert shown["change key"] == "mode 0644 -> 0600"
    assert "mode 0640, owner to-come:" in shown["create new"]
    assert f"a copy of {sandbox.work}/conf" in shown["create conf.bak"] and not plan["states"][2]["files"]
    assert [bool(state["irreversible"]) for state in plan["states"]] == [True, False, False, False, False, True]
    text = plan_as_text(group_plans({"m": Return("1", "m", "done", 0, None, plan)}), Style(Config({}, "minion", None)))
    assert all(words in text for words in ("old/in/junk is too large", "delete  ", "-a\n", "'colour'"))


STALE = {
    "a file in a folder to delete": ("@WORK@/d: file.absent", "echo x > d/new"),
    "its content": ("@WORK@/d: file.absent", "echo y > d/f"),
    "a folder to clean": ("@WORK@/d: {file.directory: [clean: true]}", "echo x > d/new"),
    "a backup": ("@WORK@/d: {file.symlink: [target: /, backupname: @WORK@/f, force: true]}", "echo y > f"),
    "a link's target": ("@WORK@/link: {file.symlink: [target: /]}", "ln -sfn d link"),
    "a link on the way": ("@WORK@/via/n: {file.managed: [contents: a]}", "ln -sfn . via"),
    "an equal file behind it": ("@WORK@/via/f: {file.managed: [contents: a]}", "ln -sfn . via"),
    "a file in the way": ("@WORK@/new: {file.managed: [contents: x]}", "echo y > new"),
    "a file to replace": ("@WORK@/f: {file.managed: [contents: z]}", "echo y > f"),
    "a settled file": ("@WORK@/f: {file.managed: [contents: x]}", "echo y > f"),
    "an absent file": ("@WORK@/new: file.absent", "echo y > new"),
    "a source": ("@WORK@/new: {file.managed: [source: salt://t/a]}", "echo y > ../states/t/a"),
    "a settled source": ("@WORK@/f: {file.managed: [source: salt://t/a]}", "echo y > ../states/t/a"),
    "a local source": ("@WORK@/new: {file.managed: [source: @WORK@/f]}", "echo y > f"),
    "a tree": ("@WORK@/new: {file.recurse: [source: salt://t]}", "echo y > ../states/t/b"),
    "a script": ("salt://s.sh: {cmd.script: [cwd: @WORK@]}", "echo touch ran > ../states/s.sh"),
    "a local script": ("@WORK@/f: {cmd.script: [cwd: @WORK@]}", "echo touch ran > f"),
    "an import": ("salt://s.sh: {cmd.script: [cwd: @WORK@, template: jinja]}", "echo touch ran > ../states/t/a"),
    "a guard": ("touch ran: {cmd.run: [cwd: @WORK@, onlyif: test -e @WORK@/go]}", "touch go"),
}


@pytest.mark.parametrize("when", ["before", "during"])
@pytest.mark.parametrize("what", STALE)
def test_nothing_is_done_that_was_not_reviewed(sandbox, what, when):
    for name in ("work/d/f", "work/f", "states/t/a"):
        sandbox.write(name, "x\n")
    sandbox.write("states/s.sh", "{% include 't/a' %}")
    (sandbox.work / "link").symlink_to("f")
    (sandbox.work / "via").symlink_to("d")
    sls, edit = STALE[what]
    edit = f"cd {sandbox.work}; {edit}; cp -a . ../expected"
    plan = plan_of(sandbox, f"first: {{cmd.run: [name: '{edit if when == 'during' else 'true'}']}}\n{sls}")
    if when == "before":
        subprocess.run(edit, shell=True, check=True)
    outcome = sandbox.run("state.apply_plan", plan["plan"])
    assert outcome.retcode and "no longer holds" in str(outcome.value)
    assert picture(sandbox.work) == picture(sandbox.root / "expected")


@pytest.mark.parametrize("size", [10, 17 << 20])
@pytest.mark.parametrize("edited", ["states/a", "work/a"])
def test_an_edit_between_the_comparison_and_the_write_is_caught(sandbox, monkeypatch, edited, size):
    sandbox.write("states/a", b"\0" * size)
    target = sandbox.write("work/a", "old")
    plan = plan_of(sandbox, "@WORK@/a: {file.managed: [source: salt://a]}")
    monkeypatch.setattr(Recorder, "before", lambda *_: sandbox.write(edited, "edited"))
    assert sandbox.run("state.apply_plan", plan["plan"]).retcode
    assert target.read_text() == ("edited" if edited == "work/a" else "old")


def test_a_rescue_runs_only_if_it_was_declared_when_the_plan_was_made(sandbox):
    sls = "'false': cmd.run\ntouch %s: {cmd.run: [cwd: @WORK@, onfail: ['false']]}"
    plans = [plan_of(sandbox, sls % name)["plan"] for name in ("earlier", "known")]
    sandbox.run("state.apply_plan", plans[0])
    assert not list(sandbox.work.iterdir())
    sandbox.run("state.apply_plan", plans[1])
    assert (sandbox.work / "known").exists()


def test_changed_modules_make_a_plan_stale(sandbox):
    sandbox.write("states/_modules/mine.py", "def one():\n    return 1\n")
    plan = plan_of(sandbox, "'true': cmd.run", sync_mods=True)
    sandbox.write("states/_modules/mine.py", "def one():\n    return 2\n")
    assert "modules have changed" in sandbox.run("state.apply_plan", plan["plan"]).value[-1]


def test_a_kept_plan_hides_its_pillar_and_applies_it_unaltered(sandbox):
    plan = plan_of(sandbox, "@WORK@/a: {file.managed: [contents: {{ pillar.k[80] }}]}", pillar={"k": {80: "hunter22"}})
    assert "hunter22" not in Path(sandbox.context().state_path("plans", plan["plan"])).read_text()
    assert sandbox.run("state.apply_plan", plan["plan"]).retcode == 0
    assert (sandbox.work / "a").read_text() == "hunter22\n"


@pytest.mark.parametrize(
    "text", ["", "{}\n", "[" * 100_000, '{"version": "x"}\n', '{"version": 2}\n', "\0\0\n"], ids=len
)
def test_a_damaged_plan_is_named(sandbox, text):
    plan = plan_of(sandbox, "'true': cmd.run")["plan"]
    path = Path(sandbox.context().state_path("plans", plan))
    path.write_text(text)
    with pytest.raises(RefusedError, match=f"{path} is damaged"):
        sandbox.call("state.apply_plan", plan)
    with pytest.raises(UsageError, match="damaged"):
        load_plan(str(path))


@pytest.mark.system
def test_a_patch_and_a_hashed_host_name_come_out_the_same_when_applied(sandbox):
    sandbox.write("work/f", "a\n")
    sandbox.write("states/p", "--- f\n+++ f\n@@ -1 +1 @@\n-a\n+b\n")
    key = base64.b64encode(b"\0\0\0\x0bssh-ed25519\0\0\0 " + bytes(32)).decode()
    plan = plan_of(sandbox, f"""
        @WORK@/f: {{file.patch: [source: salt://p]}}
        gw: {{ssh_known_hosts.present: [config: @WORK@/known, enc: ssh-ed25519, key: {key}]}}
    """)  # fmt: skip
    assert sandbox.run("state.apply_plan", plan["plan"]).retcode == 0
    assert (sandbox.work / "f").read_text() == "b\n" and (sandbox.work / "known").read_text().startswith("|1|")


def test_a_state_that_only_checks_runs_under_a_plan(sandbox):
    plan = plan_of(sandbox, "a: {test.check_pillar: [present: []]}\nb: test.nop")
    assert (plan["states"], sandbox.run("state.apply_plan", plan["plan"]).retcode) == ([], 0)


def test_a_file_that_a_function_would_overwrite_is_held_to_the_plan(sandbox):
    for name in ("f", "g"):
        sandbox.write(f"work/{name}", name)
    plan = plan_of(sandbox, "a: {module.run: [file.copy: [src: @WORK@/g, dst: @WORK@/f]]}")
    sandbox.write("work/f", "edited")
    assert "no longer holds" in str(sandbox.run("state.apply_plan", plan["plan"]).value)
    assert (sandbox.work / "f").read_text() == "edited"
