"""The minion of release 1.0.0, taken from the repository's history, against today's master."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.minion.conftest import RELEASE
from tests.support.fleet import RunningFleet
from tests.support.master import NATRON, PATIENCE, until


@pytest.fixture
def released(tmp_path):
    """The folder that holds that release's package."""
    top = Path(__file__).parents[2]
    archive = subprocess.check_output(["git", "-C", top, "archive", RELEASE, "src"])
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive, check=True)
    return tmp_path / "src"


def test_a_released_minion_works_with_this_master(tmp_path, released):
    as_released = ["env", f"PYTHONPATH={released}"]
    motd, large = tmp_path / "motd", tmp_path / "large"
    with RunningFleet(tmp_path / "fleet", auto_accept=False) as fleet:
        fleet.write("pillar/top.sls", "base: {old: [site]}")
        fleet.write("pillar/site.sls", "site: west\nmine_functions: {test.echo: [offered]}")
        fleet.write("states/top.sls", "base: {old: [motd]}")
        fleet.write("states/motd.j2", "{{ pillar.site }} {{ grains.id }}")
        fleet.write("states/large", "x" * (2 << 20))  # It travels in ranges.
        states = {
            str(motd): {"file.managed": [{"source": "salt://motd.j2"}, {"template": "jinja"}]},
            str(large): {"file.managed": [{"source": "salt://large"}]},
        }
        fleet.write("states/motd.sls", json.dumps(states))

        minion = fleet.new_daemon("old").start(*as_released)
        until(lambda: fleet.fleet.wheel("key.list_all")["minions_pre"] == ["old"])
        fleet.fleet.wheel("key.accept", "old")
        fleet.wait_up("old")
        assert fleet.call("old", "grains.get", "saltpath") == str(released / "natron")

        results = fleet.call("old", "state.highstate")
        assert [each["result"] for each in results.values()] == [True, True]
        assert (motd.read_text().strip(), large.stat().st_size) == ("west old", 2 << 20)
        assert len(fleet.call("old", "cmd.run", f"cat {large} {large}")) == 4 << 20  # It returns in parts.

        fleet.call("old", "event.send", "app/ready", {"n": 1})
        [event] = fleet.fleet.events(["app/ready"], after=0, follow=False)
        assert (event.data["id"], event.data["data"]["n"]) == ("old", 1)
        assert until(lambda: fleet.call("old", "mine.get", "old", "test.echo")) == {"old": "offered"}

        argv = [*as_released, NATRON, "call", "-c", minion.config_dir, "--out=json", "pillar.get", "site"]
        assert json.loads(subprocess.check_output(argv, timeout=PATIENCE)) == {"local": "west"}
