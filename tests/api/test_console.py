"""The console's main flows, in a real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.api import EVERYTHING, RunningApi, api_settings
from tests.support.browser import click, log_in, shows
from tests.support.fleet import RunningFleet
from tests.support.master import PATIENCE, until

pytestmark = pytest.mark.system
MARKUP = "<img src=x onerror=window.hit=1><b id=injected>"
SITE = """
{% set home = 'ROOT/srv/' ~ grains.id %}
nginx.conf:
  file.managed:
    - name: {{ home }}/nginx.conf
    - makedirs: true
    - contents: |
        user www-data;
        worker_processes {{ pillar.workers * (2 if grains.id == 'web3' else 1) }};
        error_log /var/log/nginx/error.log;
index.html:
  file.managed: [name: {{ home }}/index.html, contents: Welcome, require: [file: nginx.conf]]
reload nginx:
  cmd.run:
    - name: until [ ! -e ROOT/hold ]; do echo draining; sleep 0.5; done
    - onchanges: [file: nginx.conf]
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("c")
    settings = api_settings({"admin": EVERYTHING, "viewer": ["test.ping"]})
    with RunningFleet(root, auto_accept=False, **settings) as fleet, RunningApi(fleet, settings) as api:
        fleet.write("states/top.sls", "base: {'web*': [nginx]}")
        fleet.write("states/nginx.sls", SITE.replace("ROOT", str(root)))
        fleet.write("pillar/top.sls", "base: {'web*': [web], switch: [switch]}")
        fleet.write("pillar/web.sls", "workers: 2\nschedule: {nightly: {function: test.ping, cron: '0 3 * * *'}}")
        fleet.write("pillar/switch.sls", "proxy: {proxytype: dummy}")
        token = fleet.fleet.wheel("key.join_token")["token"]
        for name in ("web1", "web2", "web3"):
            fleet.new_daemon(name, join_token=token, drift="repair", grains={"role": "web", "note": MARKUP}).start()
        for name in ("web1", "web2", "web3"):
            fleet.wait_up(name)
        fleet.fleet.returns("web*", "state.apply", timeout=PATIENCE)
        fleet.url = f"{api.url}/console/"
        yield fleet


def test_logging_in_and_out_and_an_invitation_that_works_once(page, site):
    page.goto(site.url)
    page.get_by_label("User").fill("admin")
    page.get_by_label("Password").fill("wrong")
    click(page, "Log in")
    expect(page.get_by_role("alert")).to_be_visible()
    shows(page, "Password", "login")

    invitation = site.cli("api", "--invite", "guest").stdout.strip()
    page.goto(invitation)
    shows(page, "guest")
    assert "invitation" not in page.url
    click(page, "Log out")
    expect(page.get_by_label("Password")).to_be_visible()
    page.goto(invitation)
    expect(page.get_by_role("alert")).to_be_visible()


def test_the_keyboard_finds_a_minion_and_runs_a_command(page, site):
    log_in(page, site)
    shows(page, "web3", "fleet")
    page.keyboard.press("/")
    page.keyboard.type("G@role:web and not web[12]")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.keyboard.press("Escape")
    page.keyboard.type("gr")
    expect(page.get_by_label("Command")).to_be_focused()
    page.keyboard.type(f"cmd.run 'echo \"{MARKUP}\"'\n")
    expect(page.locator("pre").first).to_have_text(MARKUP)
    page.keyboard.type("gj")
    shows(page, "3 done", "jobs")


def test_a_plan_is_applied_watched_drawn_and_undone(page, site):
    site.write("pillar/web.sls", (site.root / "pillar/web.sls").read_text().replace("workers: 2", "workers: 4"))
    log_in(page, site, where="#/run?target=web*")
    click(page, "Plan")
    shows(page, "1 differs")
    shows(page, "+worker_processes 8;", "plan")
    (hold := site.root / "hold").touch()
    click(page, "Apply this plan")
    click(page, "Apply")
    shows(page, "state.apply_plan")
    expect(page.locator("pre").last).to_contain_text("draining")
    shows(page, "3 of 3: reload nginx", "live")
    hold.unlink()
    shows(page, "2 changed")
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    page.emulate_media(color_scheme="dark")
    shows(page, "+worker_processes 4;", "job-dark")
    page.get_by_text("Graph").first.click()
    until(lambda: page.evaluate("() => document.querySelector('img.graph')?.naturalWidth"))
    page.locator("img.graph").scroll_into_view_if_needed()
    shows(page, "Graph", "graph")

    click(page, "Undo")
    shows(page, "Undo this run?", "undo")
    click(page, "Undo on 3 minions")
    until(lambda: "worker_processes 2;" in (site.root / "srv/web1/nginx.conf").read_text())


def test_a_minions_grains_last_run_and_drift(page, site):
    site.call("web2", "state.disable", "nginx")  # So that the daemon does not repair it first.
    (index := site.root / "srv/web2/index.html").write_text("defaced")
    until(lambda: "has drifted" in site.daemons[1].log)
    site.call("web2", "state.enable", "nginx")
    log_in(page, site, where="#/minion?id=web2")
    shows(page, "state.apply")
    shows(page, str(index))
    shows(page, MARKUP, "minion")
    click(page, "Repair")
    until(lambda: index.read_text() == "Welcome\n")


def test_a_pending_key_is_shown_with_its_fingerprint_and_accepted(page, site):
    site.minion(MARKUP).enrol()
    log_in(page, site, where="#/keys")
    shows(page, site.fleet.wheel("key.finger", [MARKUP])["minions_pre"][MARKUP], "keys")
    click(page, "Accept")
    expect(page.get_by_role("dialog")).to_be_visible()
    click(page, "Accept")
    shows(page, "No key is waiting")
    page.get_by_role("link", name="Fleet").click()
    page.get_by_role("link", name=MARKUP).click()
    page.get_by_role("link", name="Run here").click()
    shows(page, "1 minion, 0 connected")
    site.fleet.wheel("key.delete", [MARKUP])


def test_schedules_devices_and_events(page, site):
    log_in(page, site, where="#/schedules")
    shows(page, "The master has no scheduled job")
    shows(page, "cron: 0 3 * * *", "schedules")
    page.get_by_role("link", name="Events").click()
    shows(page, "live")
    site.fleet.request("events.publish", tag=f"deploy/{MARKUP}", data={"version": 7})
    page.get_by_text(f"deploy/{MARKUP}").click()
    shows(page, "version: 7", "events")

    token = site.fleet.wheel("key.join_token")["token"]
    proxy = site.new_daemon("switch", join_token=token)
    proxy.start_as_proxy()
    site.wait_up("switch")
    page.get_by_role("link", name="Devices").click()
    shows(page, "dummy", "devices")


def test_a_user_sees_only_what_the_access_list_allows(page, site):
    log_in(page, site, "viewer")
    shows(page, "web1")
    expect(page.locator("tbody")).not_to_contain_text("Debian")
    for place in ("Keys", "Jobs"):
        page.get_by_role("link", name=place).click()
        expect(page.get_by_role("alert")).to_contain_text("viewer")


def test_a_large_fleet_comes_in_pages(page, site):
    key = site.minion("seed").public_key
    for number in range(230):
        site.fleet.wheel("key.seed", f"bulk{number:03}", key)
    log_in(page, site, where="#/fleet?search=bulk")
    shows(page, "1–100 of 230")
    click(page, "Next")
    shows(page, "bulk199")
    page.goto(f"{site.url}#/job?jid={site.begin('bulk*', 'test.ping')}")
    shows(page, "1–50 of 230", "large")
    site.fleet.wheel("key.delete", "bulk*")
