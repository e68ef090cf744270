"""What a script may count on straight after a step, with no pause and no second try."""

import json
import os
import socket
import subprocess
from pathlib import Path

import psutil

from natron.config.load import load_config
from natron.master.daemon import sole_use
from tests.support.fleet import RunningFleet
from tests.support.master import NATRON, PATIENCE, until


def named(fleet, target):
    return list(fleet.fleet.returns(target, "test.ping", tgt_type="compound"))


def start_in_background(minion):
    """The pipes must close too, or this would wait for them."""
    argv = [NATRON, "minion", "-d", "-c", minion.config_dir]
    return subprocess.run(argv, capture_output=True, text=True, timeout=PATIENCE)


def test_start_accept_run_and_the_same_after_the_key_is_deleted(tmp_path):
    with RunningFleet(tmp_path, auto_accept=False) as fleet:
        fleet.write("pillar/top.sls", "base: {db1: [tier]}")
        fleet.write("pillar/tier.sls", "tier: back")
        minion = fleet.new_daemon("db1")
        assert start_in_background(minion).returncode == 0
        minion._groups.append(int(Path(minion.paths.pid).read_text()))
        assert fleet.fleet.wheel("key.accept", "db1") == {"minions": ["db1"]}
        assert named(fleet, "I@tier:back") == ["db1"]

        fleet.fleet.wheel("key.delete", "db1")
        until(lambda: fleet.fleet.wheel("key.accept", "db1"))
        assert named(fleet, "I@tier:back") == ["db1"]


def test_a_minion_that_cannot_start_fails_its_command(fleet):
    failed = start_in_background(fleet.new_daemon("faulty", startup_states="everything"))
    assert failed.returncode == 1 and "'startup_states' must be" in failed.stderr


def test_systemd_hears_of_the_start_once_a_job_can_follow(fleet):
    name = f"natron-test-{os.getpid()}"
    minion = fleet.new_daemon("unit")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{name}")
        manager.settimeout(PATIENCE)
        for _key in ("new", "deleted"):
            minion.start("env", f"NOTIFY_SOCKET=@{name}")
            assert manager.recv(100) == b"READY=1"
            assert fleet.call("unit", "environ.get", "NOTIFY_SOCKET") == ""
            minion.stop()
            fleet.fleet.wheel("key.delete", "unit")


def test_targets_outlast_a_cleared_cache_and_another_environments_pillar(tmp_path):
    roots = {env: [str(tmp_path / "pillar" / env)] for env in ("base", "dev")}
    with RunningFleet(tmp_path, pillar_roots=roots) as fleet:
        for env in roots:
            fleet.write(f"pillar/{env}/top.sls", f"{env}: {{'*': [stage]}}")
            fleet.write(f"pillar/{env}/stage.sls", f"stage: {env}")
        fleet.add("db1", grains={"role": "db"}, pillarenv="base")
        assert fleet.call("db1", "pillar.items", pillarenv="dev", unmask=True) == {"stage": "dev"}
        assert (named(fleet, "I@stage:base"), named(fleet, "I@stage:dev")) == (["db1"], [])

        fleet.write("pillar/base/stage.sls", "stage: live")
        fleet.call("db1", "pillar.items")
        fleet.call("db1", "saltutil.refresh_pillar")
        assert fleet.cli("run", "cache.clear_all", "*").returncode == 0
        assert json.loads(fleet.cli("run", "cache.grains", "--out=json").stdout) == {"db1": {}}
        assert (named(fleet, "G@role:db and I@stage:live"), named(fleet, "not G@role:db")) == (["db1"], [])

        fleet.call("db1", "saltutil.refresh_grains")
        for kind, key, value in (("grains", "role", "db"), ("pillar", "stage", "live")):
            [(_, cached, _)] = fleet.fleet.stream("minions.data", kind=kind, tgt="db1")
            assert cached[key] == value


def test_keys_wait_for_a_master_that_is_starting(fleet):
    fleet.stop()
    with sole_use(load_config("master", str(fleet.root / "conf"))):
        listing = subprocess.Popen([NATRON, "key", "-c", fleet.root / "conf"], stdout=subprocess.DEVNULL)
        lock = os.path.join(fleet.paths.state, "lock")
        until(
            lambda: (
                listing.poll() is not None or lock in [each.path for each in psutil.Process(listing.pid).open_files()]
            )
        )
    fleet.start()
    assert listing.wait(PATIENCE) == 0
    assert fleet.cli("key", "-l", "bogus").returncode == 64
