import json
from pathlib import Path

import pytest

from natron.cli.demo.playground import free_port
from tests.support.api import EVERYTHING, RunningApi, api_settings
from tests.support.fleet import RunningFleet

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
