import contextlib
import json
import os
import socket
import stat
from pathlib import Path

import pytest

from natron.errors import ArgumentError, LimitError, RefusedError
from natron.master import admission
from natron.master.operations import OPERATIONS, Who
from natron.wire.tls import fingerprint
from tests.support.master import RunningMaster, until


@pytest.fixture(scope="module")
def settings():
    return {"max_pending_keys": 3, "autosign_file": "autosign", "autoreject_file": "autoreject"}


def listed(master):
    return {section: ids for section, ids in master.fleet.wheel("key.list_all").items() if ids and section != "local"}


def test_life_cycle_through_the_command(master):
    web = master.minion("web1")
    assert web.enrol() == "pending"
    shown = master.cli("key", "-F", "--out=json")
    assert json.loads(shown.stdout) == {
        "local": {"master.pub": fingerprint(web.request("enrol.authority"))},
        "minions_pre": {"web1": fingerprint(web.public_key)},
    }
    assert master.cli("key", "-a", "web1", stdin="n\n").returncode == 1
    assert listed(master) == {"minions_pre": ["web1"]}

    web.ask("enrol", id="web1", public_key=web.public_key, wait=10)
    assert master.cli("key", "-y", "-a", "web*").stdout == (
        "The following keys are going to be accepted:\nUnaccepted Keys:\nweb1\nKey for minion web1 accepted.\n"
    )
    assert web.answer()["status"] == web.enrol() == "accepted"
    assert web.login() == {"renew": False}
    assert master.cli("key").stdout == "Accepted Keys:\nweb1\nDenied Keys:\nUnaccepted Keys:\nRejected Keys:\n"
    missed = master.cli("key", "-y", "-d", "wbe1")
    assert (missed.returncode, missed.stderr) == (1, "The key glob 'wbe1' does not match any keys.\n")


@pytest.mark.parametrize("call", [("key.delete", "web1"), ("key.reject", "web1", True)])
def test_revoking_cuts_the_link_and_the_certificate_is_worthless(master, call):
    [web] = master.online("web1", role="web")
    jid = master.fleet.start("web1", "test.sleep").jid
    master.fleet.wheel(*call)
    with pytest.raises(OSError):
        web.request("tops.get")
    with pytest.raises(RefusedError, match="not accepted"):
        web.login()
    assert master.fleet.request("jobs.get", jid=jid)["states"] == {"web1": "offline"}


def test_a_second_key_for_an_id_is_denied_until_it_is_put_in_place(master):
    [old] = master.online("web1", role="old")
    new = master.minion("web1")
    assert new.enrol() == "denied"
    assert listed(master) == {"minions": ["web1"], "minions_denied": ["web1"]}
    master.fleet.wheel("key.accept", "web1", include_denied=True)
    assert listed(master) == {"minions": ["web1"]}
    assert new.enrol() == "accepted"
    assert [grains for _, grains, _ in master.fleet.stream("minions.data", kind="grains", tgt="web1")] == [{}]
    new.login()
    assert master.fleet.targets("role:old", "grain") == {}
    with pytest.raises(RefusedError):
        old.login()


def test_only_the_key_that_was_shown_is_accepted(master):
    master.minion("web1").enrol()
    shown = master.fleet.wheel("key.finger", "web1")
    master.fleet.wheel("key.delete", "web1")
    master.minion("web1").enrol()
    assert master.fleet.wheel("key.accept", shown) == {}


def test_every_operation_is_closed_to_those_it_does_not_list(master):
    [certified] = master.online("web1")
    pending = master.minion("web2")
    pending.enrol()
    limited = {"acting_as": {"user": "guest", "acl": []}}
    callers = {
        Who.STRANGER: pending.request,
        Who.MINION: certified.request,
        Who.USER: lambda op: master.link.request(op, **limited),
        Who.OWNER: master.link.request,
    }
    for_strangers = {op for op, (who, _) in OPERATIONS.items() if Who.STRANGER in who}
    assert for_strangers == {"enrol", "enrol.authority", "adopt", "adopt.authority"}
    for who, request in callers.items():
        for op in ["made.up", *(op for op, (allowed, _) in OPERATIONS.items() if who not in allowed)]:
            with pytest.raises(RefusedError):
                request(op)


def test_bad_ids_and_keys_are_refused(master):
    stranger = master.minion("x").connect()
    for name in ("", "../up", "a\nb", " a", "x" * 256, 7):
        with pytest.raises(ArgumentError):
            stranger.request("enrol", id=name, public_key=stranger.public_key)
    for key in ("", "é", stranger.private_key):
        with pytest.raises(ArgumentError, match="P-256"):
            stranger.request("enrol", id="web1", public_key=key)
    assert listed(master) == {}


@pytest.mark.parametrize("data", [(17 << 10).to_bytes(4), b"\0\0\0\3abc"], ids=["oversized", "malformed"])
def test_a_bad_frame_ends_only_its_connection(master, data):
    bystander, offender = master.minion("a").connect(), master.minion("b").connect()
    offender.sock.sendall(data)
    with pytest.raises(OSError):
        offender.receive()
    assert "CERTIFICATE" in bystander.request("enrol.authority")


def test_pending_keys_are_bounded(master):
    assert [master.minion(name).enrol() for name in "abc"] == ["pending"] * 3
    with pytest.raises(LimitError, match="max_pending_keys"):
        master.minion("d").enrol()


def test_autosign_and_autoreject_files(master):
    sign, reject = master.root / "conf/autosign", master.root / "conf/autoreject"
    sign.write_bytes(b"\xef\xbb\xbfauto*\r\n# web1\r\nnode\\d+")
    reject.write_text("auto-bad\n")
    sign.chmod(0o644)
    reject.chmod(0o644)
    statuses = [master.minion(name).enrol() for name in ("auto1", "node12", "node12x", "auto-bad")]
    assert statuses == ["accepted", "accepted", "pending", "rejected"]
    sign.chmod(0o666)
    assert master.minion("auto2").enrol() == "pending"


def test_a_silent_link_is_dropped(master):
    [web] = master.online("web1")
    web.login(keepalive=0.1)
    until(lambda: master.fleet.targets("web1") == {"web1": False})


def test_a_second_connection_that_does_not_log_in_leaves_the_daemons_alone(master):
    [daemon] = master.online("web1")
    call = master.minion("web1")
    call.identity = daemon.identity
    assert call.connect().request("tops.get") == {}
    call.close()
    assert master.fleet.start("web1", "test.ping").jid == daemon.next_job()["jid"]


def test_files_are_private(master):
    folders = (master.paths.pki, master.paths.state)
    paths = [*folders, master.paths.socket, *(path for folder in folders for path in Path(folder).iterdir())]
    assert {stat.S_IMODE(os.stat(path).st_mode) & 0o077 for path in paths} == {0}


def test_a_port_in_use_is_one_clear_message(master, tmp_path):
    second = RunningMaster(tmp_path, ret_port=master.port).cli("master")
    assert second.returncode == 1
    assert second.stderr.splitlines()[0] == f"Cannot listen on 127.0.0.1 port {master.port}: Address already in use"
    assert len(second.stderr.splitlines()) == 2


def test_keys_can_be_managed_while_the_master_is_down(master):
    web = master.minion("web1")
    web.enrol()
    assert master.stop() == 0
    try:
        assert master.cli("key", "-yA").returncode == 0
        assert "The master is not running" in master.cli("exec", "*", "test.ping").stderr
    finally:
        master.start()
    assert web.enrol() == "accepted"


def test_handshakes_that_stall_keep_no_minion_out(master):
    with contextlib.ExitStack() as stack:
        for _ in range(admission.AT_ONCE + 50):
            stack.enter_context(socket.create_connection(("127.0.0.1", master.port))).send(b"\x16\x03")
        assert master.minion("patient").enrol() == "pending"
