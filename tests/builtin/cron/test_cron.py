"""Crontabs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.builtin.cron.crontab import MARKER, Crontab, Job
from natron.errors import CommandError
from tests.support.tables import WORD


@pytest.mark.system
def test_the_functions_edit_what_crontab_lists(root):
    root.write("/tmp/tab", b"@daily own\r\n")
    assert root.call("cron.write_cron_file", "games", "/tmp/tab")
    assert root.call("cron.set_job", "games", 5, 3, "*", "*", "*", "backup", identifier="b") == "new"
    assert root.call("cron.set_special", "games", "@reboot", "up") == "new"
    assert root.call("cron.set_env", "games", "MAILTO", "ops") == "new"
    listed = f"@daily own\n{MARKER}\nMAILTO=ops\n# SALT_CRON_IDENTIFIER:b\n5 3 * * * backup\n@reboot up"
    assert root.sh("crontab -u games -l") == listed
    tab = root.call("cron.list_tab", "games")
    assert (tab["pre"], tab["env"]) == (["@daily own"], [{"name": "MAILTO", "value": "ops"}])
    assert (tab["crons"][0]["hour"], tab["special"][0]["spec"]) == ("3", "@reboot")
    assert root.call("cron.get_entry", "games", "b") == tab["crons"][0]
    assert root.call("cron.get_entry", "games", cmd="own") is root.call("cron.get_entry", "games", "x") is False
    assert root.call("cron.rm_job", "games", "backup", hour=4, identifier="b") == "absent"
    assert root.call("cron.rm_job", "games", "backup", hour=3, identifier="b") == "removed"
    assert root.call("cron.rm_special", "games", "up") == root.call("cron.rm_env", "games", "MAILTO") == "removed"
    with pytest.raises(CommandError, match="in the meantime"):
        root.call("cron.replace_tab", "games", "@weekly new\n", expected=listed)
    assert root.sh("crontab -u games -l") == f"@daily own\n{MARKER}"
    assert root.call("cron.replace_tab", "games", "@weekly new\n") and root.sh("crontab -u games -l") == "@weekly new"


@given(st.lists(st.sampled_from(["# note", "", "A=1", "@daily Own", MARKER])), st.dictionaries(WORD, WORD, max_size=3))
def test_crontabs(lines, jobs):
    tab = Crontab(before := "".join(f"{line}\n" for line in lines))
    wanted = [Job(("0", "*", "*", "*", "*"), f"run {cmd}", name) for name, cmd in jobs.items()]
    assert [tab.set_job(job) for job in wanted] == ["new"] * len(wanted)
    assert [Crontab(tab.text).set_job(job) for job in wanted] == ["present"] * len(wanted)
    assert tab.text.startswith(before)


def test_a_job_that_was_commented_out_by_hand_is_no_part_of_the_next():
    paused = f"{MARKER}\n# SALT_CRON_IDENTIFIER:a\n#0 3 * * * one\n# 5 4 * * * two\n"
    tab = Crontab(f"{paused}# SALT_CRON_IDENTIFIER:b\n# Ask Ann\n@daily three\n")
    assert not tab.matching("one", "a")
    assert tab.set_job(Job(("@weekly",), "three", "b")) == "updated" and tab.text.endswith("Ann\n@weekly three\n")
    tab.remove(tab.matching("three", "b"))
    assert tab.text == paused


@pytest.mark.system
def test_a_cron_job_and_variable_leave_the_users_own_lines(root):
    own = "# mine\n5 5 * * *  echo  own"
    root.sh("crontab -u ann -", stdin=f"{own}\n")
    job = {"user": "ann", "identifier": "backup", "hour": 3, "minute": "random", "comment": "Nightly"}
    root.check_life_cycle(
        ("cron.present", "backup --all", job),
        holds=r"crontab -u ann -l | grep -E '^[0-9]+ 3 \* \* \* backup --all$'",
        drift="crontab -u ann -l | sed s/--all/--some/ | crontab -u ann -",
        absent=("cron.absent", "other", {"user": "ann", "identifier": "backup"}),
        exists="crontab -u ann -l | grep -i -e backup -e nightly",
    )
    root.check_life_cycle(
        ("cron.env_present", "MAILTO", {"user": "ann", "value": "ops"}),
        holds="crontab -u ann -l | grep -x MAILTO=ops",
        drift="crontab -u ann -l | sed s/=ops/=dev/ | crontab -u ann -",
        absent=("cron.env_absent", "MAILTO", {"user": "ann"}),
    )
    root.check_converges(
        ("cron.present", "up", {"special": "@reboot", "commented": True}),
        holds="crontab -l | grep '^#DISABLED#@reboot up'",
    )
    assert root.sh("crontab -u ann -l").startswith(own)
    assert "bad minute" in root.failure("cron.present", "x", minute=61)
    assert "one line" in root.failure("cron.present", "x\ny")
    assert "nobody-here" in root.failure("cron.present", "x", user="nobody-here")


@pytest.mark.system
def test_one_command_may_run_at_two_times(root):
    sls = """
        boot: {cron.present: [name: sync, user: bin, special: '@reboot']}
        often: {cron.present: [name: sync, user: bin, minute: 5]}
    """
    assert all(each["changes"] for each in root.apply(sls).values())
    assert not any(each["changes"] for each in root.apply(sls).values())
    root.state("cron.absent", "sync", user="bin", special="@reboot")
    assert root.sh("crontab -u bin -l | grep -v '^#'") == "5 * * * * sync"


@pytest.mark.system
def test_jobs_that_are_added_at_the_same_time_are_all_kept(root):
    root.apply("\n".join(f"job{n}: {{cron.present: [user: sys, parallel: true]}}" for n in range(6)))
    assert root.sh("crontab -u sys -l | grep -c '[*] job'") == "6"


@pytest.mark.system
def test_a_misspelt_user_does_not_replace_roots_crontab(root):
    root.write("/sandbox/states/plain", "@daily mine\n")
    assert "usr" in root.failure("cron.file", "salt://plain", usr="ann")


@pytest.mark.system
def test_a_whole_crontab_from_a_template_with_windows_line_ends(root):
    root.write("/sandbox/states/tab", b"@daily echo {{ word }}\r\n@weekly two")
    state = ("cron.file", "salt://tab", {"user": "daemon", "template": "jinja", "context": {"word": "hi"}})
    root.check_converges(state, holds="crontab -u daemon -l | grep -x '@daily echo hi'")
