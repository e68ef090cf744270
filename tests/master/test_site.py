"""A site's settings, identities and events, on a real master and minion."""

import json
import tempfile
from pathlib import Path

import pytest

from natron.data.secrets import MASK
from natron.errors import ArgumentError, CommandError, RefusedError
from natron.wire.fleet import Fleet
from tests.support.fleet import RunningFleet
from tests.support.master import until

SETTINGS = {
    "peer": {"web1": ["who.asks", "module.*", "state.single"]},
    "peer_run": {"web1": ["test.arg"]},
    "disable_wheels": ["config"],
    "state_top": "main.sls",
    "failhard": True,
    "jinja_sls_env": {"variable_start_string": "<<", "variable_end_string": ">>"},
    "jinja_env": {"variable_start_string": "[[", "variable_end_string": "]]"},
    "nodegroups": {"webs": "web*"},
    "state_events": True,
}


@pytest.fixture(scope="module")
def fleet():
    with tempfile.TemporaryDirectory() as root, RunningFleet(Path(root), **SETTINGS) as fleet:
        fleet.write("states/_modules/who.py", "def asks(**kwargs):\n    return kwargs\n")
        fleet.add("web1")
        fleet.call("web1", "saltutil.sync_modules")
        yield fleet


def acting_as(fleet, user, *acl):
    return Fleet(fleet.link, {"user": user, "acl": list(acl)})


def events(fleet, pattern, after=0):
    return list(fleet.fleet.events([pattern], after=after, follow=False))


def test_the_masters_state_settings_shape_a_minions_run(fleet, tmp_path):
    fleet.write("states/main.sls", "base: {webs: [match: nodegroup, site]}")
    fleet.write("states/page", "[[ 1 + 1 ]]")
    fleet.write(
        "states/site.sls",
        f"""
        page<< 1 >>: {{file.managed: [name: {tmp_path}/page, source: 'salt://page', template: jinja]}}
        stop: test.fail_without_changes
        never: test.nop
        """,
    )
    returned = fleet.run("web1", "state.apply")
    assert [each["__id__"] for each in returned.value.values()] == ["page1", "stop"]
    assert (tmp_path / "page").read_text() == "2"
    until(lambda: len(events(fleet, f"salt/job/{returned.jid}/prog/*")) == 2)


def test_only_a_peers_job_names_a_minion(fleet):
    forged = {"__pub_id": "web1", "__pub_user": "root"}
    assert fleet.call("web1", "publish.publish", "web1", "who.asks", timeout=60)["web1"]["__pub_id"] == "web1"
    user = acting_as(fleet, "web1", ".*")
    told = user.returns("web1", "who.asks", kwargs=forged, timeout=60)["web1"].value
    assert (told.get("__pub_id"), told["__pub_user"]) == (None, "web1")
    [state] = fleet.call("web1", "state.single", "module.run", "x", **{"who.asks": [forged]}).values()
    assert "__pub_id" not in state["changes"]["who.asks"]
    with pytest.raises(ArgumentError, match="unknown field `peer`"):
        user.request("jobs.start", job={"tgt": "web1", "fun": "who.asks", "peer": "web1"})


def test_a_user_named_like_a_minion_cannot_read_its_jobs(fleet):
    after = fleet.fleet.request("events.cursor")
    fleet.call("web1", "publish.publish", "web1", "who.asks", timeout=60)
    fleet.call("web1", "publish.runner", "test.arg")
    user = acting_as(fleet, "web1", "test.ping")
    own = user.start("web1", "test.ping").jid
    assert user.request("jobs.get", jid=own)["user"] == "web1"
    begun = [data["jid"] for _, _, data in events(fleet, "salt/*/new", after) if data["user"] == "web1"]
    assert len(begun) == 3
    for jid in set(begun) - {own}:
        with pytest.raises(RefusedError):
            user.request("jobs.get", jid=jid)
    assert {data["jid"] for _, _, data in user.events(["salt/*/new"], after=after, follow=False)} == {own}


def test_a_wheel_call_that_changes_something_fires_events_without_its_secrets(fleet):
    after = fleet.fleet.request("events.cursor")
    fleet.fleet.wheel("key.list_all")
    private = fleet.fleet.wheel("key.gen_accept", "seeded")["priv"]
    token = fleet.fleet.wheel("key.join_token")["token"]
    with pytest.raises(CommandError):
        fleet.fleet.wheel("key.gen_accept", "seeded")
    fired = until(lambda: len(found := events(fleet, "salt/wheel/*", after)) == 6 and found)
    new, ret, *_, failed = (data for _, _, data in fired)
    assert [tag for _, tag, _ in fired[:2]] == [f"salt/wheel/{new['jid']}/{end}" for end in ("new", "ret")]
    assert (new["fun"], new["fun_args"], ret["return"]["priv"]) == ("wheel.key.gen_accept", ["seeded"], MASK)
    assert (ret["success"], failed["success"]) == (True, False)
    assert fleet.files_holding(private.splitlines()[1]) == fleet.files_holding(token) == []


def test_a_wheel_module_can_be_switched_off(fleet):
    with pytest.raises(RefusedError, match="disable_wheels"):
        fleet.fleet.wheel("config.values")


def test_the_error_runner_fails_when_asked(fleet):
    assert json.loads(fleet.cli("run", "error.error", "--out=json").stdout) == {}
    failed = fleet.cli("run", "error.error", "name=Exception", "message=It broke")
    assert (failed.returncode, failed.stderr) == (1, "Exception: It broke\n")


def test_a_malformed_entry_of_the_pillar_is_named_with_its_file_and_line(fleet):
    fleet.write("pillar/main.sls", "base: {'*': [jobs]}")
    text = """
        {% set unused = 1 -%}
        schedule:
          good: {function: test.ping, days: 1, run_on_start: false}
          broken: {function: test.ping, seconds: soon}
        beacons:
          load: [interval: never]
        """
    fleet.write("pillar/jobs.sls", text)
    assert fleet.call("web1", "saltutil.refresh_pillar") is True
    assert "jobs.sls:4) is ignored" in str(fleet.run("web1", "schedule.errors").value)
    assert "jobs.sls:6) is ignored" in str(fleet.run("web1", "beacons.status").value)
