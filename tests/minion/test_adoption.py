"""Trading a Salt minion's key for a native one. tests/master/salt_gateway has the same with real daemons."""

import json
import subprocess

import pytest

from natron.errors import RefusedError
from natron.wire.from_operator import ListAgents
from tests.support.master import NATRON
from tests.support.salt_minions import SaltsMaster, private_pem


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    with SaltsMaster(tmp_path_factory.mktemp("adoption")) as master:
        yield master


def adopt(master, root, name, *options, key=None, pinned=None, keys_only=True):
    (pki := root / "etc/salt/pki/minion").mkdir(parents=True, exist_ok=True)
    (pki / "minion.pem").write_bytes(private_pem(key or name))
    (pki / "minion_master.pub").write_text(pinned or master.accepted("onlooker").master_key)
    settings = {"id": name, "root_dir": str(root), "master": "127.0.0.1", "master_port": master.port}
    (root / "etc/salt/minion").write_text(json.dumps(settings))
    (root / "etc/natron").mkdir(exist_ok=True)
    argv = [NATRON, "adopt", "-c", root / "etc/natron", "--salt-config", root / "etc/salt", *options]
    argv += ["--keys-only"] * keys_only
    return subprocess.run(argv, capture_output=True, text=True, timeout=60)


def kind(master, name):
    return master.fleet.ask(ListAgents(name))[name]["kind"]


def test_the_old_key_is_retired_and_can_come_back(master, tmp_path):
    salt = master.connected("a", {"role": "db"})
    assert adopt(master, tmp_path, "a").returncode == adopt(master, tmp_path, "a").returncode == 0
    assert (kind(master, "a"), list(master.fleet.targets("role:db", "grain"))) == ("native", ["a"])
    assert (salt.pillar(), salt.sign_in()["ret"]) == ("bad load", True)
    called = subprocess.run([NATRON, "call", "-c", tmp_path / "etc/natron", "cp.list_master"], capture_output=True)
    assert called.returncode == 0
    assert "not adopted with this Salt key" in adopt(master, tmp_path, "a", "--back", key="b").stderr
    assert adopt(master, tmp_path, "a", "--back").returncode == 0
    assert (kind(master, "a"), salt.connect().pillar()) == ("salt", {})
    assert master.fleet.wheel("key.name_match", "a") == {"minions": ["a"]}
    assert not (tmp_path / "etc/natron/minion.d/adopted.conf").exists()


def test_a_host_whose_new_minion_does_not_start_stays_a_salt_minion(master, tmp_path):
    salt = master.accepted("c")
    (modules := tmp_path / "etc/natron/modules").mkdir(parents=True)
    verbs = {"available": True, "restart": True, "enable": True, "disable": True, "stop": True, "status": False}
    (modules / "service.py").write_text("".join(f"def {verb}(name): return {ok}\n" for verb, ok in verbs.items()))
    (modules.parent / "minion").write_text(f"module_dirs: [{modules}]")
    done = adopt(master, tmp_path, "c", keys_only=False)
    assert (done.returncode, "natron-minion" in done.stderr) == (1, True)
    assert (kind(master, "c"), salt.connect().pillar()) == ("salt", {})
    assert "natron adopt failed" in (tmp_path / "var/log/natron/minion").read_text()
    assert list((modules.parent / "minion.d").iterdir()) == []


def test_both_ends_must_prove_themselves(master, tmp_path):
    other = master.accepted("b").public_pem
    master.salt_minion("pending", key="a").sign_in()
    assert "not the key that the master has accepted" in adopt(master, tmp_path, "b", key="a").stderr
    assert "not the key that the master has accepted" in adopt(master, tmp_path, "pending", key="a").stderr
    assert "The master does not hold the key" in adopt(master, tmp_path, "b", pinned=other).stderr
    assert kind(master, "b") == "salt"


def test_a_minion_that_was_always_native_cannot_take_a_salt_key(master):
    [native] = master.online("native")
    with pytest.raises(RefusedError, match="not adopted"):
        native.request("adopt.back", public_key=master.salt_minion("a").public_pem)
