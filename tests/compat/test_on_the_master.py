import json
import tempfile
from pathlib import Path

import pytest

from tests.support.fleet import RunningFleet

RUNNER = """
import salt.client, salt.config, salt.runner, salt.utils.master, salt.utils.minions, salt.wheel

def survey():
    opts = salt.config.master_config("/etc/salt/master")
    with salt.client.LocalClient(__opts__["conf_file"]) as client:
        jid = client.cmd_async("web1", "test.echo", ["later"])
        return {
            "cmd": client.cmd("*", "test.arg", [1, "k=v"], kwarg={"z": 2}),
            "full": client.cmd("web1", "cmd.retcode", ["true"], full_return=True)["web1"]["retcode"],
            "batch": list(client.cmd_batch("web*", "test.ping", batch=1)),
            "async": [each["web1"]["ret"] for each in client.get_cli_returns(jid, ["web1"])],
            "unmatched": [client.cmd("nobody", "test.ping"), client.run_job("nobody", "test.ping")],
            "runner": [salt.runner.RunnerClient(opts).cmd("manage.present"), __salt__["manage.present"]()],
            "wheel": salt.wheel.WheelClient(opts).cmd("key.name_match", ["web*"]),
            "matched": salt.utils.minions.CkMinions(opts).check_minions("role:web", "grain")["minions"],
            "grains": salt.utils.master.MasterPillarUtil("web1", opts=opts).get_minion_grains()["web1"]["role"],
        }

def keys_and_pillar():
    pillar = salt.pillar.get_pillar(__opts__, {"role": "web"}, "web9").compile_pillar()
    with salt.key.Key(__opts__) as keys:
        return [keys.list_keys()["minions"], keys.name_match("w*"), keys.delete_key("nobody"), pillar]

def progress():
    __jid_event__.fire_event({"message": "half way"}, "progress")
    return [__jid__, __user__]

def vouch(minion, message, signature):
    return salt.crypt.verify_signature(f"{__opts__['pki_dir']}/minions/{minion}", message, signature)
"""
PILLAR = """
import salt.loader

def ext_pillar(minion_id, pillar, **sites):
    matches = salt.loader.matchers(dict(__opts__, grains=__grains__, id=minion_id))["compound_match.match"]
    return {"site": next((site for target, site in sites.items() if matches(target)), __salt__["asker.fallback"]())}
"""
MODULE = """
import salt.crypt

def fallback():
    return "nowhere"

def prove(minion, message):
    signature = salt.crypt.sign_message(__opts__["pki_dir"] + "/minion.pem", "signed")
    return __salt__["publish.runner"]("own.vouch", arg=[minion, message, signature])
"""


@pytest.fixture(scope="module")
def fleet():
    settings = {"ext_pillar": [{"site": {"G@role:web and web*": "east"}}], "peer_run": {".*": ["own.vouch"]}}
    with tempfile.TemporaryDirectory() as root, RunningFleet(Path(root), **settings) as fleet:
        fleet.write("states/_runners/own.py", RUNNER)
        fleet.write("states/_pillar/site.py", PILLAR)
        fleet.write("states/_modules/asker.py", MODULE)
        assert run(fleet, "saltutil.sync_all")["runners"] == ["runners.own"]
        fleet.add("web1", grains={"role": "web"})
        fleet.minion("gone").enrol()
        yield fleet


def run(fleet, *arguments):
    done = fleet.cli("run", "--out=json", *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_runner_drives_the_fleet_through_salts_clients(fleet):
    assert run(fleet, "own.survey") == {
        "cmd": {"web1": {"args": [1], "kwargs": {"k": "v", "z": 2}}, "gone": False},
        "full": 0,
        "batch": [{"web1": True}],
        "async": ["later"],
        "unmatched": [{}, {}],
        "runner": [["web1"], ["web1"]],
        "wheel": {"minions": ["web1"]},
        "matched": ["web1"],
        "grains": "web",
    }


def test_a_runner_reads_keys_and_compiles_a_pillar(fleet):
    assert run(fleet, "own.keys_and_pillar") == [["gone", "web1"], {"minions": ["web1"]}, {}, {"site": "east"}]


def test_a_runner_reports_progress_under_its_job_id(fleet):
    jid, user = run(fleet, "own.progress")
    [event] = fleet.fleet.events([f"salt/run/{jid}/progress"], after=0, follow=False)
    assert (event.data["message"], user) == ("half way", fleet.fleet.request("jobs.get", jid=jid)["user"])


def test_a_pillar_matches_the_minion_that_it_renders_for(fleet):
    assert fleet.call("web1", "pillar.get", "site") == "east"
    assert run(fleet, "pillar.show_pillar", "db1") == {"site": "nowhere"}


def test_a_minion_gets_none_of_the_masters_kinds_and_can_sign_only_as_itself(fleet):
    fleet.call("web1", "saltutil.sync_all")
    assert fleet.call("web1", "saltutil.list_extmods") == {"modules": ["asker"]}
    claims = [("web1", "signed"), ("web1", "altered"), ("gone", "signed"), ("web*", "signed")]
    assert [fleet.call("web1", "asker.prove", *claim) for claim in claims] == [True, False, False, False]
