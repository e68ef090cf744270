import json
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from natron.cli.demo.playground import free_port
from tests.support.api import EVERYTHING, RunningApi, api_settings
from tests.support.fleet import RunningFleet
from tests.support.master import PATIENCE

USERS = {
    "admin": EVERYTHING,
    "webber": [{"web*": ["test.*", "beacons.list"]}, {"cmd.run": {"args": ["echo .*"]}}],
    "nobody": [{"elsewhere": ["test.false"]}],
    "auditor": ["@jobs"],
    "builder": [{"@hook": [{"send": {"args": ["ci/.*"]}}]}],
    "guest*": ["test.ping"],
}


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    settings = api_settings(USERS) | {"metrics_port": free_port()}
    with RunningFleet(tmp_path_factory.mktemp("api"), **settings) as fleet:
        fleet.metrics_url = f"http://127.0.0.1:{settings['metrics_port']}"
        for name in ("web1", "db1"):
            fleet.new_daemon(name).start()
        with RunningApi(fleet, settings) as running:
            for name in ("web1", "db1"):
                fleet.wait_up(name)
            yield running


@pytest.fixture(scope="session")
def admin(api):
    return api.as_user("admin")


@pytest.fixture
def audit(api):
    """Gives the audit log's records since the test began."""
    path = Path(api.master.paths.state, "audit.log")
    start = path.stat().st_size
    return lambda: [json.loads(line) for line in path.read_bytes()[start:].splitlines()]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A page that must break no rule of its CSP, raise nothing, and ask nothing of another host."""
    context = browser.new_context(viewport={"width": 1200, "height": 760}, timezone_id="Asia/Tokyo")
    context.set_default_timeout(PATIENCE * 1000)
    page, faults = context.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
    page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
    yield page
    assert page.evaluate("() => [window.hit, document.getElementById('injected')]") == [None, None]
    context.close()
    assert faults == []
