import json
import shutil
import socket
import subprocess
import sys

import msgpack
import pytest

from natron.master.salt_gateway.crypto import new_private_key
from natron.wire import salt_keys
from natron.wire.from_operator import ReadCache
from tests.support.master import NATRON, RunningMaster
from tests.support.salt_minions import SaltsMaster, free_port, private_pem


def public(name):
    return salt_keys.as_pem(salt_keys.private_key(private_pem(name)).public_key())


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def keys(master):
    return master.fleet.wheel("key.name_match", "*")


@pytest.fixture
def pki(tmp_path):
    folder = tmp_path / "etc/salt/pki/master"
    write(folder / "hq.pem", private_pem("master"))
    write(folder / "hq.pub", public("master"))
    for suffix in ("pem", "pub"):  # As Salt 3008 leaves them, after the folder has been moved.
        (folder / f"master.{suffix}").symlink_to(f"/elsewhere/hq.{suffix}")
    write(folder / "minions/a", public("a").strip())
    write(folder / "minions/b", public("b").replace("\n", "\r\n"))
    return folder


def test_keys_grains_and_the_mine_are_taken_from_both_layouts(tmp_path, pki):
    for path in ("minions_pre/new", "minions_rejected/bad", "minions_denied/a"):
        write(pki / path, public("c"))
    write(pki / "minions/damaged", "not a key")
    cache = tmp_path / "var/cache/salt/master"
    write(cache / "grains/a.p", msgpack.packb({"role": "web", "id": "b"}))
    write(cache / "mine/a.p", msgpack.packb({"ip": {"__saltmine_acl__": 1, "__data__": "a's", "allow_tgt": "a"}}))
    write(
        cache / "minions/b/data.p", msgpack.packb({"grains": {"role": "db"}, "pillar": {"password": "cached-secret"}})
    )
    write(cache / "minions/b/mine.p", msgpack.packb({"ip": "b's"}))
    before = contents(pki) | contents(cache)
    with SaltsMaster(tmp_path) as master:
        statuses = {"minions": ["a", "b"], "minions_pre": ["new"], "minions_rejected": ["bad"], "minions_denied": ["a"]}
        assert keys(master) == statuses
        grains = {
            name: data for name, data, _ in master.fleet.follow(ReadCache(kind="grains", tgt="*", tgt_type="glob"))
        }
        assert grains == {"a": {"role": "web", "id": "a"}, "b": {"role": "db", "id": "b"}}
        minion = master.salt_minion("b")
        assert minion.sign_in()["pub_key"] == public("master").strip()
        assert minion.ask("_mine_get", tgt="*", fun="ip") == {"b": "b's"}
        assert master.files_holding("cached-secret") == []
    assert contents(pki) | contents(cache) == before


def test_changes_on_either_side_survive_going_back_and_forth(tmp_path, pki):
    with SaltsMaster(tmp_path) as master:
        master.fleet.wheel("key.delete", "a")
        master.accepted("c")
        master.online("native")
        master.stop()
        write(pki / "minions/d", public("a"))
        (pki / "minions/b").unlink()
        master.start()
        assert keys(master) == {"minions": ["c", "d", "native"]}
        master.stop()
        done = master.cli("key", "--export-to-salt", "--out=json")
        assert json.loads(done.stdout) == {"written": [str(pki / "minions/c")], "deleted": [str(pki / "minions/a")]}
        assert (pki / "minions/c").read_text() == public("c")
        pki.rename(tmp_path / "moved")
        master.start()
        assert keys(master) == {"minions": ["c", "d", "native"]}
        assert master.salt_minion("c").sign_in()["pub_key"] == public("master").strip()


def test_an_export_leaves_no_older_file_that_would_bring_a_key_back(tmp_path, pki):
    write(pki / "minions_rejected/a", public("a"))
    with SaltsMaster(tmp_path) as master:
        master.fleet.wheel("key.delete", "a")
        assert master.fleet.wheel("key.export_to_salt")["deleted"] == [f"{pki}/minions/a", f"{pki}/minions_rejected/a"]
        shutil.rmtree(pki / "minions")  # Tidying up after Salt deletes no key.
        master.stop(), master.start()
        assert keys(master) == {"minions": ["b"]}


def test_a_locked_key_needs_its_password(tmp_path):
    write(tmp_path / "etc/salt/pki/master/master.pem", new_private_key(2048, "right"))
    SaltsMaster(tmp_path, key_pass="wrong")
    done = subprocess.run([NATRON, "master", "-c", tmp_path / "conf"], capture_output=True, text=True, timeout=60)
    assert (done.returncode != 0, "key_pass is wrong" in done.stderr) == (True, True)
    with SaltsMaster(tmp_path, key_pass="right") as master:
        assert master.accepted("a").ask("_file_envs") == ["base"]


def test_turned_off_it_costs_no_port_and_no_import(tmp_path):
    with RunningMaster(tmp_path, publish_port=(port := free_port())), pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
    script = "import sys, natron.master.daemon; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"msgpack", "gmpy2", "cryptography", "natron.master.salt_gateway"} & set(loaded)
