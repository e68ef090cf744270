"""The console says what happened, and acts on what it shows. Each test is in a real Chromium."""

import datetime
import re
import signal
import zoneinfo

import pytest
from playwright.sync_api import expect

from tests.support.api import EVERYTHING, RunningApi, api_settings
from tests.support.browser import click, log_in, shows
from tests.support.fleet import RunningFleet
from tests.support.master import PATIENCE, until

pytestmark = pytest.mark.system
MINIONS = ("web1", "web2", "web3")
STATES = {
    "own": "conf: {file.replace: [name: HOME/sshd, pattern: 'Login no', repl: Login yes]}",
    "new": "conf: {file.managed: [name: HOME/new, contents: x, mode: '0640']}",
    "long": "conf: {file.managed: [name: HOME/long, source: 'salt://long.txt']}",
    "fails": "bad: test.fail_without_changes",
    "late": "conf: {file.managed: [name: HOME/late, contents: x]}\nbad: test.fail_without_changes",
    "command": "'true': {cmd.run: []}",
    "broken": "{{ nothing.here }}",
    "mixed": "one: {file.managed: [name: HOME/one, contents: x]}\ntwo: {file.managed: [name: HOME/two, test: true]}",
    "slow": "conf: {file.managed: [name: HOME/slow, contents: written]}\nsleep 600: {cmd.run: []}",
    "picky": "conf: {file.managed: [name: HOME/picky, contents: x]}\n{{ 'a: test.fail_without_changes' * picky }}",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("c")
    settings = api_settings({"admin": EVERYTHING})
    off = {"schedule": {"enabled": False, "tidy": {"function": "test.arg", "days": 1}}}
    with RunningFleet(root, auto_accept=False, **settings | off) as fleet, RunningApi(fleet, settings) as api:
        for name, text in STATES.items():
            text = text.replace("HOME", f"{root}/srv/{{{{ grains.id }}}}")
            fleet.write(f"states/{name}.sls", "{% set picky = grains.id == 'web2' %}\n" + text)
        token = fleet.fleet.wheel("key.join_token")["token"]
        own = {"web3": {"schedule": {"typo": {"function": "test.ping", "days": "soon"}}, "drift": "report"}}
        for name in MINIONS:
            (root / "srv" / name).mkdir(parents=True)
            fleet.new_daemon(name, join_token=token, **own.get(name, {})).start()
        for name in MINIONS:
            fleet.wait_up(name)
        fleet.url, fleet.home = f"{api.url}/console/", root / "srv"
        yield fleet


def plan(page, site, target, states):
    log_in(page, site, where=f"#/run?target={target}")
    page.get_by_label("States to plan").fill(states)
    click(page, "Plan")
    shows(page, "To change")


def open_job(page, site, jid):
    log_in(page, site, where=f"#/job?jid={jid}")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def tile(page, label):
    return page.locator(".tiles .card", has_text=label).locator("strong")


def jobs_of(site, function):
    return [job for job in site.fleet.stream("jobs.list") if job["fun"] == function]


def test_a_plan_shows_each_minions_path_and_a_new_files_mode(page, site):
    for name in MINIONS:
        (site.home / name / "sshd").write_text("Login no\n")
    plan(page, site, "web*", "own")
    own = page.locator(".touched", has=page.get_by_text(f"{site.home}/web1/sshd", exact=True))
    expect(own.locator(".diff")).to_contain_text("-Login no+Login yes")
    for name in MINIONS:
        expect(page.get_by_text(f"{site.home}/{name}/sshd", exact=True)).to_be_visible()
    shows(page, "sshd.bak", "plan-paths")
    page.get_by_label("States to plan").fill("new")
    click(page, "Plan")
    expect(page.locator(".touched", has_text="/web1/new")).to_contain_text("0640")


def test_a_long_diff_says_that_it_is_cut_and_opens_whole(page, site):
    (site.home / "web1/long").write_text("".join(f"old line {number}\n" for number in range(15_000)))
    site.write("states/long.txt", "".join(f"new line {number}\n" for number in range(15_000)))
    plan(page, site, "web1", "long")
    shows(page, "15,000 lines added, 15,000 lines removed")
    shows(page, "Only the first 2,000 of 30,001 lines are shown", "plan-long")
    click(page, "Show all")
    assert page.evaluate("() => document.querySelector('.diff').lastChild.textContent") == "+new line 14999"


def test_a_plan_goes_with_its_target_and_apply_names_who_is_in_and_out(page, site):
    plan(page, site, "web*", "picky")
    click(page, "Apply this plan")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("web1, web3.*Left out.*would fail.*web2"))
    shows(page, "Apply to 2 minions?", "apply")
    click(page, "Cancel")
    page.get_by_label("Target").fill("web1")
    expect(button(page, "Apply this plan")).to_have_count(0)
    click(page, "Plan")
    button(page, "Apply this plan").dblclick()
    expect(page.get_by_role("dialog")).to_contain_text("Apply to 1 minion?")
    page.evaluate("() => { location.hash = '#/fleet' }")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert jobs_of(site, "state.apply_plan") == []


def test_a_minions_last_runs_have_their_real_outcomes(page, site):
    for name in ("fails", "late", "command", "broken"):
        site.run("web2", "state.apply", name)
    site.run("web2", "state.apply", "command", test=True)
    log_in(page, site, where="#/minion?id=web2")
    outcomes = page.locator("table").first.locator("tbody .status")
    expect(outcomes).to_have_text(["failed", "changed", "failed", "failed"])
    shows(page, "1 changed, 1 failed", "minion-runs")
    page.get_by_role("link", name="Jobs").click()
    expect(page.locator("tbody tr", has_text="state.apply command")).to_have_text(
        [re.compile("1 would change$"), re.compile("1 changed$")]
    )
    shows(page, "1 failed", "jobs-outcomes")


def test_a_real_run_with_one_dry_state_is_changed_and_then_marked_undone(page, site):
    open_job(page, site, jid := site.run("web1", "state.apply", "mixed").jid)
    shows(page, "2 states, 1 changed, 1 would change")
    expect(page.locator("summary .status").first).to_have_text("changed")
    click(page, "Undo")
    click(page, "Undo on 1 minion")
    expect(tile(page, "Taken back")).to_have_text("1")
    expect(page.locator("tbody tr")).to_contain_text(f"remove {site.home}/web1/one")
    shows(page, "journal.undo", "undone")
    undo = page.url.rpartition("=")[2]
    page.get_by_role("link", name="The run that this took back").click()
    expect(page.locator("summary .status", has_text="undone")).to_be_visible()
    expect(button(page, "Undo")).to_be_hidden()
    page.get_by_role("link", name="Jobs").click()
    expect(page.locator("tbody tr", has_text="state.apply mixed")).to_contain_text("1 undone")

    site.call("web1", "journal.undo", undo)
    page.goto(f"{site.url}#/job?jid={jid}")
    expect(button(page, "Undo")).to_be_visible()


def test_a_double_click_runs_once_and_back_keeps_the_target(page, site):
    log_in(page, site, where="#/run")
    page.get_by_label("Target").fill("web2")
    page.get_by_label("Command").fill(f"cmd.run_all 'exit 3' env='{{N: {2**63 + 1}}}'")
    button(page, "Run").dblclick()
    shows(page, "exit status 3")
    page.go_back()
    expect(page.get_by_label("Target")).to_have_value("web2")
    page.get_by_label("Command").fill(f"test.arg {2**63 + 1}")
    page.evaluate("() => { document.forms[0].requestSubmit(); document.forms[0].requestSubmit() }")
    expect(page.locator("pre")).to_contain_text(f"- {2**63 + 1}")
    assert [len(jobs_of(site, each)) for each in ("cmd.run_all", "test.arg")] == [1, 1]


def test_run_on_these_takes_the_offline_ones(page, site):
    names = ["gone1", "gone (2)"]
    for name in names:
        site.fleet.wheel("key.seed", name, site.minion("seed").public_key)
    log_in(page, site)
    page.get_by_label("Only offline").check()
    page.get_by_role("link", name="Run on these").click()
    shows(page, "2 minions, 0 connected")
    assert set(site.fleet.targets(page.get_by_label("Target").input_value(), "compound")) == {*names}
    site.fleet.wheel("key.delete", names)


def test_a_stopped_run_shows_its_change_who_stopped_it_and_undo(page, site):
    open_job(page, site, site.begin("web1", "state.apply", "slow"))
    shows(page, "2 of 2: sleep 600")
    click(page, "Stop")
    click(page, "Stop it")
    shows(page, "at the request of admin")
    page.reload()
    expect(tile(page, "With changes")).to_have_text("1")
    shows(page, f"{site.home}/web1/slow", "stopped")
    click(page, "Undo")
    expect(page.get_by_role("dialog").locator("tr", has_text="cannot be undone")).to_contain_text("sleep 600")
    shows(page, "Only a part of this run can be taken back", "undo-partial")
    click(page, "Undo on 1 minion")
    until(lambda: not (site.home / "web1/slow").exists())


def test_stop_halts_the_batches_that_have_not_begun(page, site):
    open_job(page, site, site.fleet.start("web*", "test.sleep", [600], batch=1).jid)
    shows(page, "running")
    click(page, "Stop")
    click(page, "Stop it")
    expect(tile(page, "Failed or lost")).to_have_text("3")


def test_rejecting_a_key_that_was_accepted_meanwhile_says_so(page, site):
    site.minion("late").enrol()
    log_in(page, site, where="#/keys")
    click(page, "Reject")
    site.fleet.wheel("key.accept", "late")
    click(page, "Reject")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was done to late")
    assert site.fleet.wheel("key.delete", "late") == {"minions": ["late"]}


def test_a_schedule_that_fails_on_one_minion_says_so_at_the_browsers_time(page, site):
    for name in ("web1", "web3"):
        (site.home / name / "healthy").touch()
    site.write("states/check.sls", f"{site.home}/{{{{ grains.id }}}}/healthy: file.exists")
    job = {"function": "state.apply", "job_args": ["check"], "cron": "0 3 1 1 *"}
    site.fleet.returns("web*", "schedule.add", ["check"], kwargs=job)
    log_in(page, site, where="#/schedules")
    click(page, "Run now")
    click(page, "Run it")
    expect(page.get_by_role("dialog").locator("tbody tr")).to_have_text(["web2failed", "web1done", "web3done"])
    shows(page, "run now", "run-now")
    click(page, "Close")
    firings = page.locator("table").first.locator(".firing")
    expect(firings).to_have_text([re.compile("^failed on web2 "), re.compile("^done on web1, web3 ")])
    fired = datetime.datetime.fromisoformat(site.call("web2", "schedule.history")["check"][-1]["time"])
    in_tokyo = fired.astimezone(zoneinfo.ZoneInfo("Asia/Tokyo"))
    expect(firings.first.locator("time")).to_have_text(re.compile(f"{in_tokyo:%T}$"))
    shows(page, "failed on web2", "schedules-failed")
    site.fleet.returns("web*", "schedule.delete", ["check"])


def test_schedules_that_are_disabled_ignored_or_cannot_be_read(page, site):
    site.call("web1", "schedule.add", "off", function="test.ping", days=1, enabled=False)
    site.call("web1", "schedule.disable")
    log_in(page, site, where="#/schedules")
    expect(page.get_by_text("the whole schedule is disabled")).to_have_count(2)
    expect(page.get_by_role("alert")).to_contain_text(re.compile("web3: .*'typo'.* is ignored"))
    click(page, "Run now")
    click(page, "Run it")
    expect(page.get_by_role("dialog").locator(".status.bad")).to_have_text("not started")
    click(page, "Close")
    assert site.cli("exec", "web1", "schedule.run_job", "off").returncode == 1

    site.write("pillar/top.sls", "base: {web2: [dark]}")
    dark = site.write("pillar/dark.sls", "minion_blackout: true")
    site.call("web2", "saltutil.refresh_pillar")
    for target, said in (("web2", "web2: Minion in blackout mode"), ("nothing*", "No minion matches the target")):
        page.get_by_label("Target").fill(target)
        click(page, "Show")
        expect(page.get_by_role("alert")).to_contain_text(said)
        expect(page.locator("main")).not_to_contain_text("no scheduled job")
    dark.write_text("{}")
    site.call("web2", "saltutil.refresh_pillar")


def test_repair_is_offered_only_where_it_can_work(page, site):
    site.call("web3", "state.apply", "new")
    (site.home / "web3/new").write_text("defaced")
    log_in(page, site, where="#/minion?id=web3")
    shows(page, "No copy is kept")
    expect(button(page, "Repair")).to_have_count(0)


def test_a_used_invitation_says_so_and_locks_nobody_out(page, site):
    used, fresh = (f"{site.url}#invitation={site.fleet.request('auth.invite', user=name)}" for name in ("ann", "bob"))
    page.goto(used)
    click(page, "Log out")
    for _ in range(6):
        with page.expect_response(lambda response: response.status == 401):
            page.goto(used)
        expect(page.get_by_role("alert")).to_contain_text("This invitation has been used")
    page.goto(fresh)
    expect(page.get_by_role("navigation", name="Main")).to_contain_text("bob")


def test_a_job_and_the_events_outlast_a_restart_of_the_master(page, site):
    gate = site.root / "gate"
    open_job(page, site, site.begin("web1", "cmd.shell", f"until [ -e {gate} ]; do sleep 0.1; done; echo th''rough"))
    events = page.context.new_page()
    events.goto(f"{site.url}#/events?tag=deploy/*")
    shows(events, "live")
    shows(page, "running")
    site.stop()
    shows(page, "The master cannot be reached")
    with events.expect_response(lambda response: "ui/bus" in response.url and response.status == 503):
        pass
    site.start()
    site.fleet.request("events.publish", tag="deploy/meanwhile", data={})
    gate.touch()
    shows(events, "deploy/meanwhile")
    expect(page.locator("pre")).to_have_text("through")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_disconnected_minion_cannot_be_stopped_and_its_grains_are_marked_as_cached(page, site):
    site.wait_up("web3")
    open_job(page, site, site.begin("web3", "test.sleep", PATIENCE))
    shows(page, "running")
    site.daemons[2].process.send_signal(signal.SIGKILL)
    until(lambda: not site.fleet.targets("web3")["web3"])
    click(page, "Stop")
    click(page, "Stop it")
    shows(page, "Could not stop it on web3", "stop-failed")
    page.goto(f"{site.url}#/minion?id=web3")
    shows(page, "These are the master's cached grains")
    shows(page, "only the runs that the master knows of", "minion-offline")
