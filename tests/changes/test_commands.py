"""`plan`, `rollout`, `undo` and `watch` as an operator types them, on a real fleet and masterless."""

import json
import os
import shutil
import subprocess

import pytest

from tests.support.fleet import RunningFleet
from tests.support.master import NATRON, PATIENCE, until
from tests.support.terminal import Terminal

MINIONS = ["m1", "m2", "m3"]
SITE = """
    conf:
      file.managed:
        - name: {{ grains.home }}/conf
        - contents: {{ pillar.get('text', 'new') }}
"""
SLOW = """
    first: test.nop
    compile:
      cmd.run:
        - name: printf 'step %s\\033[2J\\n' one; until test -e @GATE@; do sleep 0.05; done
    last: test.nop
"""


def natron(command, host, *arguments, answer="", env=None):
    argv = [NATRON, command, "-c", host.config_dir, *map(str, arguments)]
    done = subprocess.run(argv, input=answer, capture_output=True, text=True, timeout=PATIENCE, env=env)
    assert "Internal error" not in done.stderr and "Traceback" not in done.stderr, done.stderr
    return done


def data(command, host, *arguments):
    done = natron(command, host, *arguments, "--out", "json")
    return done.returncode, json.loads(done.stdout)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with RunningFleet(tmp_path_factory.mktemp("fleet")) as fleet:
        fleet.config_dir = fleet.root / "conf"
        fleet.write("states/site.sls", SITE)
        fleet.write("states/slow.sls", SLOW.replace("@GATE@", f"{fleet.root}/homes/gate"))
        for name in MINIONS:
            fleet.new_daemon(name, grains={"home": f"{fleet.root}/homes/{name}"}).start()
        for name in MINIONS:
            fleet.wait_up(name)
        yield fleet


@pytest.fixture
def fleet(running):
    running.homes = running.root / "homes"
    shutil.rmtree(running.homes, ignore_errors=True)
    for name in MINIONS:
        running.write(f"homes/{name}/conf", "old\n")
    return running


def confs(fleet):
    return [(fleet.homes / name / "conf").read_text().strip() for name in MINIONS]


def test_a_plan_groups_identical_changes(fleet):
    template = "motd: {file.managed: [name: @, contents: {{ 'odd' if grains.id == 'm1' else 'usual' }}]}"
    fleet.write("states/motd.sls", template.replace("@", f"{fleet.homes}/m1/conf"))
    done = natron("plan", fleet, "*", "motd", "--detailed-exitcode")
    lines = [
        line.strip() for line in done.stdout.splitlines() if not line.strip().startswith(("The file", "@@", "change "))
    ]
    assert lines == [
        *["~ motd (file.managed in motd)", "2 minions: m2, m3", "-old", "+usual", "1 differs: m1", "-old", "+odd"],
        *["", "3 minions: 3 to change"],
    ]
    assert (done.returncode, confs(fleet)) == (2, ["old"] * 3)


def test_a_target_that_matches_nothing_is_not_taken_for_pending_changes(fleet):
    assert natron("plan", fleet, "nobody", "--detailed-exitcode").returncode == 1


def test_a_saved_plan_is_applied_except_where_it_has_changed(fleet, tmp_path):
    saved = tmp_path / "site.plan"
    status, plan = data("plan", fleet, "*", "site", "pillar={text: planned}", "--save", saved)
    assert (status, plan["changing"], saved.stat().st_mode & 0o777) == (0, MINIONS, 0o600)
    saved.write_bytes(b"\xef\xbb\xbf" + saved.read_bytes().replace(b"\n", b"\r\n"))
    fleet.write("homes/m2/conf", "edited\n")
    status, returns = data("plan", fleet, "--apply", saved)
    assert (status, confs(fleet)) == (1, ["planned", "edited", "planned"])
    assert returns["m2"][1] == "conf (file.managed) would now make a different change"


def test_the_fleets_last_run_is_one_job_and_undo_asks_first(fleet):
    fleet.call("m3", "state.apply", "site", pillar={"text": "earlier"})
    fleet.fleet.returns("m[12]", "state.apply", ["site"])
    with Terminal("undo", "-c", fleet.config_dir, "last") as terminal:
        assert "m3" not in terminal.wait_for("restore", "Undo this on 2 minions? [y/N]")
        assert confs(fleet) == ["new", "new", "earlier"]
        terminal.type("y\n")
        assert terminal.finish() == 0
    assert confs(fleet) == ["old", "old", "earlier"]


def test_a_minion_with_a_later_edit_refuses_and_the_others_undo(fleet):
    jid = fleet.fleet.returns("*", "state.apply", ["site"])["m1"].jid
    fleet.write("homes/m2/conf", "edited\n")
    status, answers = data("undo", fleet, jid, "--yes")
    assert (status, [each["status"] for each in answers.values()]) == (1, ["undone", "refused", "undone"])
    assert natron("undo", fleet, jid, "--yes", "--force", "-T", "m2").returncode == 0
    assert confs(fleet) == ["old"] * 3


def test_a_run_in_batches_is_undone_as_one(fleet):
    natron("exec", fleet, "-b", "2", "*", "state.apply", "site")
    assert confs(fleet) == ["new"] * 3
    assert (natron("undo", fleet, "last", "--yes").returncode, confs(fleet)) == (0, ["old"] * 3)


def test_an_offline_minion_is_reported_and_costs_no_budget(fleet):
    absent = fleet.add("absent")
    try:
        absent.stop()
        until(lambda: not fleet.fleet.targets("absent")["absent"])
        status, told = data("rollout", fleet, "-L", "absent,m1", "state.apply", "site", "--undo")
        assert (status, told["offline"], told["stopped"], confs(fleet)[0]) == (1, ["absent"], None, "new")
        status, plan = data("plan", fleet, "-L", "absent,m1", "site")
        assert (status, plan["errors"]) == (1, [{"minions": ["absent"], "error": "The minion is offline"}])
    finally:
        fleet.fleet.wheel("key.delete", "absent")


def rollout(fleet, unhealthy, *options):
    check = f"match.compound 'not L@{unhealthy}'"
    return data("rollout", fleet, "*", "state.apply", "site", "-b", "1", "--check", check, *options)


def test_a_failing_canary_stops_a_rollout_whatever_the_budget(fleet):
    status, told = rollout(fleet, "m1", "--max-failures", "100%")
    assert (status, told["not_started"], confs(fleet)) == (1, ["m2", "m3"], ["new", "old", "old"])


def test_a_stopped_rollout_is_undone_by_its_id(fleet):
    told = rollout(fleet, "m2")[1]
    status, answers = data("undo", fleet, told["rollout"], "--yes")
    assert (status, list(answers), confs(fleet)) == (0, ["m1", "m2"], ["old"] * 3)


def test_a_rollout_within_its_budget_goes_on_and_is_undone_as_one(fleet):
    status, told = rollout(fleet, "m2", "--max-failures", "1", "--undo")
    assert (status, told["stopped"], list(told["failed"]), confs(fleet)) == (1, None, ["m2"], ["new"] * 3)
    assert natron("undo", fleet, "last", "--yes").returncode == 0
    assert confs(fleet) == ["old"] * 3


def test_a_rollout_over_its_budget_stops_and_undoes_what_it_reached(fleet):
    status, told = rollout(fleet, "m2", "--undo")
    assert (status, list(told["undone"]), told["not_started"]) == (1, ["m2", "m1"], ["m3"])
    assert confs(fleet) == ["old"] * 3


def test_an_undo_that_leaves_a_command_fails_by_every_route(fleet):
    fleet.write("states/mixed.sls", f"{SITE}\n    'true': cmd.run")
    done = natron("rollout", fleet, "*", "state.apply", "mixed", "--check", "grains.get no-such-grain", "--undo")
    assert (done.returncode, confs(fleet)) == (1, ["old"] * 3) and "Not wholly undone on m1" in done.stdout
    for route in (["undo", "last", "--yes"], ["exec", "m1", "journal.undo", "last"]):
        fleet.call("m1", "state.apply", "mixed")
        done = natron(route[0], fleet, *route[1:])
        assert (done.returncode, confs(fleet)[0]) == (1, "old") and "Only partly undone" in done.stdout


def test_a_rollout_applies_a_plan_and_waits_for_health(fleet, tmp_path):
    natron("plan", fleet, "*", "site", "--save", tmp_path / "plan")
    warming = f"cmd.run 'test -e {tmp_path}/warm || ! touch {tmp_path}/warm'"
    done = natron(
        "rollout", fleet, "--plan", tmp_path / "plan", "-b", "100%", "--check", warming, "--check-timeout", 50
    )
    assert (done.returncode, confs(fleet)) == (0, ["new"] * 3), done.stdout
    assert "m2, m3: 2 healthy, 2 changed" in done.stdout


def test_progress_shows_then_ctrl_c_detaches_and_watch_attaches(fleet):
    with Terminal("exec", "-c", fleet.config_dir, "m[12]", "state.apply", "slow", "--state-output=terse") as terminal:
        while terminal.wait_for("0/2 minions ended", "1/3 cmd.run compile").count("| step one") < 2:
            assert terminal.read()
        terminal.type("\x03")
        assert terminal.finish() == 130
        assert "compile" not in terminal.text and b"one\x1b[2J" not in terminal.raw
        jid = terminal.text.partition("natron watch ")[2].split()[0]
    with Terminal("watch", "-c", fleet.config_dir, jid, "--state-output=terse") as terminal:
        terminal.wait_for("m1 ", "m2 ", "1/3 cmd.run compile")
        (fleet.homes / "gate").touch()
        assert terminal.finish() == 0
        assert terminal.text.count("Summary for") == 2 and "1/3" not in terminal.text
    assert list(data("watch", fleet, jid)[1]) == ["m1", "m2"]


def test_piped_output_has_no_progress_and_imports_nothing_for_it(fleet, sandbox):
    env = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    for done, name in (
        (natron("exec", fleet, "m1", "cmd.run", "echo hi; sleep 0.4", env=env), "m1"),
        (natron("call", sandbox, "cmd.run", "echo hi; sleep 0.4", env=env), "local"),
    ):
        assert done.stdout == f"{name}:\n    hi\n"
        assert all(line.startswith("import time:") for line in done.stderr.splitlines())
        assert "natron.output.text" in done.stderr and " rich" not in done.stderr and "output.live" not in done.stderr


def test_a_masterless_call_shows_progress_and_can_be_watched(sandbox):
    sandbox.write("states/slow.sls", SLOW.replace("@GATE@", "@WORK@/gate"))
    with Terminal("call", "-c", sandbox.config_dir, "state.apply", "slow", rows=60) as caller:
        caller.wait_for("1/3 cmd.run compile", "| step one")
        with Terminal("watch", "-c", sandbox.config_dir, "--local") as watcher:
            watcher.wait_for("1/3 cmd.run compile")
            (sandbox.work / "gate").touch()
            assert (caller.finish(), watcher.finish()) == (0, 0)
        assert watcher.text == "changed compile (cmd.run)\nStates: 3, changed: 1, failed: 0"
    assert caller.text.startswith("local:\n----------")


def test_a_job_for_the_fleet_does_not_run_here_while_the_master_is_down(sandbox, tmp_path):
    sandbox.write(f"{sandbox.config_dir}/master", f"root_dir: {tmp_path}/root")
    done = natron("rollout", sandbox, "*", "test.ping")
    assert (done.returncode, done.stdout) == (1, "")
    assert "The master is not running" in done.stderr


def test_a_refused_plan_says_why(sandbox, tmp_path):
    sandbox.configure(grains={"home": str(sandbox.work)})
    sandbox.write("states/site.sls", SITE)
    natron("plan", sandbox, "site", "--save", tmp_path / "plan")
    (sandbox.work / "conf").write_text("by hand")
    lines = natron("plan", sandbox, "--apply", tmp_path / "plan").stdout.splitlines()
    assert lines[1].startswith("    Nothing was applied")
    assert lines[2:] == ["    conf (file.managed) would now make a different change"]


def test_plan_rollout_and_undo_need_no_master(sandbox, tmp_path):
    sandbox.configure(grains={"home": str(sandbox.work)})
    sandbox.write("states/site.sls", SITE)
    assert "+new" in natron("plan", sandbox, "--local", "site", "--save", tmp_path / "plan").stdout
    assert natron("plan", sandbox, "--local", "--apply", tmp_path / "plan").returncode == 0
    failing = ["state.apply", "site", "pillar={text: bad}", "--check", "test.false", "--undo"]
    assert "Stopped: the canary failed" in natron("rollout", sandbox, "--local", *failing).stdout
    jid = sandbox.call("journal.runs")[-1]["jid"]
    assert natron("undo", sandbox, "--local", jid).returncode == 1  # Nobody answers.
    assert (sandbox.work / "conf").read_text() == "new\n"
    assert natron("undo", sandbox, jid, answer="yes\n").returncode == 0
    assert not (sandbox.work / "conf").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["undo", "last"], "The journal has no run that changed anything"),
        (["undo", "yesterday"], "Name one job by its id"),
        (["rollout", "state.apply", "-b", "half"], "--batch must be a whole number or a percentage"),
        (["rollout", "cmd.run", "true", "--undo"], "cannot take back cmd.run"),
        (["plan", "--apply", __file__], "test_commands.py:1: This is not a saved plan"),
        (["rollout", "test.ping", "--check-timeout=5"], "goes with --check"),
        (["rollout", "test.ping", "--check=cmd.run_all false"], "The health check failed: It ended with status 1"),
        (["plan", "-G", "os:Debian"], "acts on this machine alone"),
        (["plan", "--save", os.devnull], "Cannot save the plan"),
        (["plan", "absent"], "absent"),
    ],
)
def test_mistakes_are_named(sandbox, arguments, message):
    done = natron(arguments[0], sandbox, "--local", *arguments[1:])
    assert done.returncode and message in done.stdout + done.stderr
