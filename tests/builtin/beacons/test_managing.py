from pathlib import Path

import pytest

from tests.support.fleet import RunningFleet
from tests.support.master import until

MEMORY = [{"percent": "99%"}]
COUNTER = """
import time
def validate(config):
    return "refuse" not in config[0], "It was told to refuse"
def beacon(config):
    if "hang" in config[0]:
        time.sleep(600)
    if "fail" in config[0]:
        raise KeyError("oops")
    __context__["n"] = __context__.get("n", 0) + 1
    return [{"tag": "tick", "n": __context__["n"], "edition": 1, "site": __pillar__.get("site")}]
"""


def listed(sandbox, **options):
    return sandbox.call("beacons.list", return_yaml=False, **options)


def test_functions_edit_beacons_with_salts_answers(sandbox):
    sandbox.configure(beacons={"status": []})
    sandbox.set_pillar({"beacons": {"ps": [{"processes": {"a": "running"}}]}})
    assert sandbox.call("beacons.add", "memusage", MEMORY) == {"comment": "Added beacon: memusage.", "result": True}
    changes = sandbox.call("beacons.modify", "memusage", [{"percent": "98%"}])["changes"]
    assert changes == {"diff": "--- \n+++ \n@@ -1 +1 @@\n-percent:99%\n+percent:98%\n"}
    sandbox.call("beacons.disable_beacon", "memusage")
    sandbox.call("beacons.delete", "status")
    sandbox.call("beacons.disable")
    assert listed(sandbox, include_pillar=False) == {
        "memusage": [{"percent": "98%"}, {"enabled": False}],
        "enabled": False,
    }
    assert sandbox.call("beacons.enable_beacon", "memusage")["comment"] == "Enabled beacon memusage on minion."
    assert sandbox.call("beacons.enable")["comment"] == "Enabled beacons on minion."
    assert listed(sandbox, include_pillar=False) == {"memusage": [{"percent": "98%"}, {"enabled": True}]}
    assert "98%" in Path(sandbox.call("beacons.save")["comment"].split()[-1][:-1]).read_text()
    assert "set in the pillar" in sandbox.call("beacons.delete", "ps")["comment"]
    sandbox.call("beacons.reset")
    assert set(listed(sandbox)) == {"status", "ps"}
    assert {"inotify", "load", "status"} < set(sandbox.call("beacons.list_available", return_yaml=False))


@pytest.mark.parametrize(
    ("sls", "after"),
    [
        ("beacon.present: [percent: 5%, save: True]", {"memusage": [{"percent": "5%"}]}),
        ("beacon.disabled: []", {"memusage": [*MEMORY, {"enabled": False}]}),
        ("beacon.absent: []", {}),
    ],
)
def test_states_preview_converge_and_settle(sandbox, sls, after):
    def apply(**options):
        return sandbox.apply(f"memusage: {{{sls}}}", **options)["memusage"]

    assert sandbox.state("beacon.present", "memusage", percent="99%")["changes"] == {"memusage": "added"}
    assert apply(test=True)["result"] is None and listed(sandbox) == {"memusage": MEMORY}
    assert apply()["changes"] and listed(sandbox) == after
    assert (apply()["result"], apply()["changes"]) == (True, {})


def test_a_state_with_bad_settings_fails(sandbox):
    result = sandbox.state("beacon.present", "memusage", percent="lots")
    assert result["result"] is False and "must be a number" in result["comment"] and listed(sandbox) == {}


def test_a_users_beacon_runs_beside_broken_ones_and_its_events_outlast_a_master_outage(tmp_path):
    def counter(key):
        return [{key: 1}, {"beacon_module": "counter"}, {"interval": 0.2}]

    with RunningFleet(tmp_path) as fleet:

        def events(pattern="salt/beacon/web1/good/tick"):
            return [event.data for event in fleet.fleet.events([pattern], after=0, follow=False)]

        fleet.write("states/_beacons/counter.py", COUNTER)
        fleet.write("pillar/top.sls", "base: {web1: [site]}")
        fleet.write("pillar/site.sls", "site: east")
        minion = fleet.add("web1", beacons={name: counter(name) for name in ("hang", "fail", "refuse")} | {"odd": 3})
        until(lambda: "sync_beacons" in fleet.run("web1", "beacons.status").value["fail"])
        fleet.call("web1", "saltutil.sync_beacons")
        fleet.call("web1", "beacons.add", "good", counter("good"))
        assert {"id": "web1", "n": 1, "site": "east"}.items() <= until(events)[0].items()
        until(lambda: "oops" in fleet.run("web1", "beacons.status").value["fail"])
        until(lambda: "told to refuse" in fleet.run("web1", "beacons.status").value["refuse"])
        assert minion.log.count("'odd'") == 1 and events("natron/minion/web1/beacon/fail/error")

        fleet.write("pillar/site.sls", "site: west")
        fleet.call("web1", "saltutil.refresh_pillar")
        until(lambda: events()[-1]["site"] == "west")
        last = events()[-1]["n"]
        fleet.stop()
        fleet.start()
        until(lambda: events()[-1]["n"] > last + 10)
        numbers = [event["n"] for event in events()]
        assert set(numbers) == set(range(1, max(numbers) + 1))

        fleet.call("web1", "beacons.delete", "hang")
        fleet.write("states/_beacons/counter.py", COUNTER.replace('"edition": 1', '"edition": 22'))
        fleet.call("web1", "saltutil.sync_beacons")
        until(lambda: events()[-1]["edition"] == 22)
        fleet.call("web1", "beacons.disable")
        until(lambda: not minion.workers())
