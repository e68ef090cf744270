"""What a misbehaving Salt minion cannot do. The numbers are those of docs/explanation/salt-minions.md."""

import contextlib
import time

import pytest

from natron.errors import RefusedError
from natron.master.salt_gateway import codec, signin
from natron.master.salt_gateway.crypto import PublicKey, SharedKey
from natron.wire.fleet import GetJob
from natron.wire.from_operator import ListAgents
from tests.support.master import until
from tests.support.salt_minions import WRAPPING, SaltsMaster, ZmtpSocket


@pytest.mark.parametrize("cmd", ["publish", "runner", "wheel", "mk_token", "_prep_auth_info", "_send_pub", "_return"])
def test_1_only_a_sign_in_may_come_in_the_clear(master, cursor, cmd):
    with pytest.raises(ConnectionError):
        master.salt_minion("a").send({"enc": "clear", "load": {"cmd": cmd, "fun": "test.ping", "tgt": "*"}})
    assert master.events_after(cursor) == []


@pytest.mark.parametrize("cmd", ["publish", "__class__", "_commands", "answer", "jobs.run", "_syndic_return"])
def test_1_a_sealed_command_comes_from_the_table_or_not_at_all(master, cmd):
    assert master.accepted("a").ask(cmd, fun="test.ping", tgt="*") == {}


@pytest.mark.parametrize(
    "packed",
    [b"\xc1", b"\x81", b"\x91" * 5000 + b"\x00", b"\xdd\xff\xff\xff\xff", b"\x81\x01\x02", b"\x93\x01\x02\x03"],
    ids=["no msgpack", "cut short", "deep", "huge list", "number as a name", "no map"],
)
def test_2_a_malformed_message_costs_only_its_connection(master, packed):
    minion = master.accepted("a")
    with pytest.raises(ConnectionError):
        minion.send(packed)
    assert minion.ask("_file_envs") == ["base"]


def test_2_sizes_are_refused_from_the_length_alone(master):
    with contextlib.closing(ZmtpSocket(master.port, b"REQ")) as connection, pytest.raises(ConnectionError):
        connection.sock.sendall(b"\x02" + (3 << 20).to_bytes(8))
        connection.read()
    with pytest.raises(ConnectionError):
        master.salt_minion("a").sign_in(padding="x" * signin.MAX_SIGN_IN)
    minion = master.accepted("a")
    assert minion.ask("_file_envs") == minion.ask("_file_envs", padding="x" * (3 << 20)) == ["base"]


def test_2_a_changed_message_is_not_decrypted(master):
    minion = master.accepted("a")
    envelope, _ = minion.sealed("_file_envs")
    for position in (0, 20, -1):
        changed = bytearray(envelope["load"])
        changed[position] ^= 1
        assert minion.send(envelope | {"load": bytes(changed)}) == "bad load"


@pytest.mark.parametrize("name", ["../a", "a/b", "a\\b", "a\0", ".", "..", "", "a" * 300, b"\xff"])
def test_3_an_id_must_be_fit_for_a_file_name(master, name):
    assert master.salt_minion("a").sign_in(id=name)["ret"] is False
    assert master.fleet.wheel("key.name_match", "*") == {}


def test_4_a_sign_in_is_no_presence_and_ends_nothing(master):
    master.accepted("idle")
    assert master.fleet.targets("idle") == {"idle": False}
    minion, onlooker = master.connected("a"), master.salt_minion("b")
    with contextlib.closing(ZmtpSocket(master.port, b"REQ")) as connection:
        load = {"cmd": "_auth", "id": "a", "pub": minion.public_pem, "nonce": "n"}
        reply = connection.exchange(codec.pack({"enc": "clear", "version": 3, "load": load}))
    wrapped = codec.unpack(codec.binary(reply["load"]))["session"]
    assert onlooker.key.unwrap(codec.binary(wrapped), WRAPPING) is None
    assert onlooker.sign_in(id="a")["ret"] is False
    assert master.fleet.wheel("key.print", "a")["minions"] == {"a": minion.public_pem}
    assert minion.run("test.ping", True)[1].value is True


def test_4_a_token_that_does_not_unwrap_gets_a_reply_like_any_other(master):
    minion = master.accepted("a")
    good = minion.sign_in(token=PublicKey(minion.master_key).wrap(b"my token", WRAPPING))
    bad = minion.sign_in(token=b"x" * 256)
    assert minion.key.unwrap(codec.binary(good["token"]), WRAPPING) == b"my token"
    assert {k: len(codec.pack(v)) for k, v in good.items()} == {k: len(codec.pack(v)) for k, v in bad.items()}


def test_4_pending_keys_are_limited(master):
    minion = master.salt_minion("a")
    assert [minion.sign_in(id=f"m{number}")["ret"] for number in range(4)] == [True, True, True, "full"]


def test_4_sign_ins_are_limited_for_each_address(monkeypatch):
    monkeypatch.setattr(signin.time, "monotonic", lambda: 7.0)
    sign_ins = signin.SignIns(None, type("Idle", (), {"backlog": 0}), None, ())
    for _ in range(signin.PER_SECOND):
        sign_ins._count("192.0.2.1")
    with pytest.raises(Exception, match="Too many sign-ins"):
        sign_ins._count("192.0.2.1")
    sign_ins._count("192.0.2.2")


def test_5_an_old_version_is_refused_and_listed(master):
    for version in (0, 2):
        assert master.accepted("old", version=version).session is None
    assert "Version 2 of Salt's protocol" in master.fleet.ask(ListAgents())["old"]["refused"]
    current = master.accepted("a")
    current.version, current.session = 2, current.publications
    assert current.ask("_file_envs") == "bad load"


def test_5_a_site_may_opt_in_but_no_minion_can_go_back(tmp_path):
    with SaltsMaster(tmp_path, minimum_auth_version=2) as master:
        old = master.connected("old", version=2)
        assert old.run("test.ping", True)[1].value is True
        assert old.ask("_file_envs", id=..., tok=..., ts=...) == ["base"]
        assert old.ask("_mine", data={"a": 1}, id=..., tok=...) is False
        master.connected("new")
        assert old.ask("_mine", data={"a": 1}, id="new", tok=...) == "bad load"
        master.stop()
        master.start()
        assert master.salt_minion("new", version=2).sign_in() == "bad load"


def test_6_the_caller_is_whoever_holds_the_session_key(master, cursor):
    a, b = master.accepted("a"), master.accepted("b")
    for fields in ({"id": "b"}, {"id": ...}, {"tok": b.token}, {"tok": ...}, {"tok": b""}):
        with pytest.raises(ConnectionError):
            a.pillar(**fields)
    envelope, _ = a.sealed("_pillar", id="b", tok=b.token, grains={})
    assert a.send(envelope | {"id": "b"}) == "bad load"
    a.ask("_minion_event", tag="app/x", data={})
    [event] = master.events_after(cursor, "app/*")
    assert event.data.keys() == {"id", "tag", "data", "cmd", "pretag", "_stamp"}


def test_6_a_deleted_key_is_cut_off_at_once(master):
    minion = master.accepted("a")
    common = minion.publications.text
    minion.connect()
    master.fleet.wheel("key.delete", "a")
    assert minion.pillar() == "bad load"
    with pytest.raises(ConnectionError):
        minion.subscriber.read()
    assert master.accepted("b").publications.text != common


def test_7_a_recorded_request_does_nothing_the_second_time(master, cursor):
    minion = master.accepted("a")
    event, _ = minion.sealed("_minion_event", tag="app/deploy", data={})
    old_grains, nonce = minion.sealed("_pillar", grains={"role": "web"})
    minion.send(event), minion.send(old_grains), minion.pillar({"role": "db"}), minion.send(event)
    assert minion.opened(minion.send(old_grains), nonce)["role"] == "db"
    assert master.fleet.targets("role:db", "grain").keys() == {"a"}
    minion.ask("_mine", data={}, ts=time.time() + 3600)  # Its nonce is forgotten, so its date must stop it.
    assert minion.send(event) == "bad load"
    minion.sign_in()
    assert minion.send(event) == "bad load"
    assert len(master.events_after(cursor, "app/*")) == 1


def test_7_a_wrong_clock_cuts_nobody_off(master):
    minion = master.accepted("a")
    assert minion.ask("_file_envs", ts=4e9) == ["base"]
    assert minion.ask("_file_envs", ts=0) == "bad load"
    minion.sign_in()
    assert minion.ask("_file_envs", ts=0) == ["base"]


def test_8_a_return_counts_once_and_only_from_a_target(master, cursor):
    a, b = master.connected("a"), master.connected("b")
    jid = master.fleet.start("a", "test.echo", ["x"]).jid
    job = a.next_job()
    b.answer(job, "forged")
    b.answer(job, "forged", resource_id="a")
    b.ask("_syndic_return", jid=jid, load={"a": {"return": "forged"}})
    a.answer(job, "first", fun="cmd.run", user="mallory")
    a.answer(job, "second")
    for other in ("../../x", "1" * 20, ""):
        a.answer(job, "lost", jid=other)
    assert [(each.minion, each.value) for each in master.fleet.stored(jid)] == [("a", "first")]
    [event] = master.events_after(cursor, "salt/job/*/ret/*")
    assert (event.data["fun"], event.data["user"]) == ("test.echo", master.fleet.ask(GetJob(jid))["user"])


@pytest.mark.parametrize(
    "tag",
    ["salt/auth", "salt/key", "salt/run/1/ret", "salt/wheel/1/new", "salt/job/1/new", "salt/job/1/ret/a",
     "salt/minion/b/start", "salt/beacon/b/load/", "salt/state_result/b/x", "salt/cloud/b/destroyed"],
)  # fmt: skip
def test_9_events_may_not_take_the_tags_of_others(master, tag):
    minion, (first, rest) = master.accepted("a"), tag.split("/", 1)
    cursor = master.fleet.request("events.cursor")
    minion.ask("_minion_event", tag=tag, data={})
    minion.ask("_minion_event", pretag=first, tag=rest, data={})
    minion.ask("_minion_event", pretag=first, events=[{"tag": rest, "data": {}}])
    minion.ask("_minion_event", events=[{"tag": tag, "data": {}}, {"tag": "salt/beacon/a/x", "data": {"id": "b"}}])
    assert [(each.tag, each.data["id"]) for each in master.events_after(cursor)] == [("salt/beacon/a/x", "a")]


def test_10_a_pillar_is_the_callers_own_and_targets_go_by_the_plain_one(master):
    minion = master.accepted("a")
    assert minion.pillar({"id": "b"}, pillar_override={"role": "db"})["mine"] == "a"
    minion.pillar(pillarenv="other")
    assert master.fleet.targets("role:db", "pillar") == {}
    until(lambda: master.fleet.targets("role:none", "pillar"))
    assert master.fleet.targets("id:b", "grain") == {}
    assert minion.pillar(ext={"cmd_json": "echo {}"}).keys() == {"_errors"}


def test_11_files_come_only_from_inside_a_root(master):
    minion = master.accepted("a")
    outside = [("../pillar/own.sls", "base"), (str(master.root / "pillar/own.sls"), "base"), ("own.sls", "../pillar")]
    for path, saltenv in [*outside, ("own.sls?saltenv=../pillar", "base"), ("app/init.sls\0", "base")]:
        assert minion.ask("_file_hash", path=path, saltenv=saltenv) == ""
        assert minion.ask("_serve_file", path=path, saltenv=saltenv, loc=0) == {"data": "", "dest": ""}
    assert minion.ask("_file_list", saltenv="../pillar") == []
    assert str(master.root) not in str(minion.ask("_file_find", path="app/init.sls", saltenv="base"))
    with pytest.raises(ConnectionError):
        minion.ask("_serve_file", path="app/init.sls", saltenv="base", loc=-1)


def test_12_pushed_files_stay_in_the_minions_folder(master):
    minion = master.accepted("a")
    for path in (["..", "b", "files", "pushed"], ["../pushed"], ["/tmp/pushed"], [], ["pushed\0"]):
        assert minion.ask("_file_recv", path=path, size=1, loc=0, data="x") is False
    assert minion.ask("_file_recv", path=["pushed"], size=2 << 20, loc=0, data="x") is False
    assert minion.ask("_file_recv", path=["pushed"], size=1, loc=1 << 20, data="x") is False
    assert minion.ask("_file_recv", path=["pushed"], size=1, loc=0, data="too long") is False
    assert minion.ask("_file_recv", path=["etc", "pushed"], size=2, loc=0, data=b"\xff") is True
    assert minion.ask("_file_recv", path=["etc", "pushed"], size=2, loc=1, data=b"\x00") is True
    [pushed] = master.root.rglob("pushed*")
    assert (pushed.parts[-5:-1], pushed.read_bytes()) == (("minions", "a", "files", "etc"), b"\xff\x00")


def test_13_peers_may_do_only_what_is_listed(master):
    caller, callee = master.accepted("caller"), master.connected("callee")
    assert callee.ask("minion_pub", fun="test.ping", tgt="callee", arg=[]) == {}
    assert caller.ask("minion_pub", fun="cmd.run", tgt="callee", arg=["id"]) == {}
    assert caller.ask("minion_pub", fun="test.ping", tgt="caller", arg=[]) == {}
    started = caller.ask("minion_pub", fun="test.arg", tgt="callee", arg=["1", "a=b"], tmo=1)
    callee.answer(job := callee.next_job(), "answered")
    assert (started["minions"], job["arg"]) == (["callee"], [1, {"__kwarg__": True, "a": "b"}])
    assert until(lambda: caller.ask("pub_ret", jid=started["jid"])) == {"callee": {"ret": "answered"}}
    assert callee.ask("pub_ret", jid=started["jid"]) == caller.ask("pub_ret", jid="../x") == {}
    assert caller.ask("minion_runner", fun="test.arg", arg=["1"]) == {"args": [1], "kwargs": {}}
    assert caller.ask("minion_runner", fun="manage.up") == callee.ask("minion_runner", fun="test.arg") == {}


def test_13_the_mine_and_revocation_touch_only_the_caller(master):
    a, b = master.accepted("a"), master.accepted("b")
    restricted = {"__saltmine_acl__": 1, "__data__": "for a", "allow_tgt": "a"}
    a.ask("_mine", data={"ip": "of a", "key": restricted})
    b.ask("_mine_flush"), b.ask("_mine_delete", fun="ip")
    assert b.ask("_mine_get", tgt="*", fun="ip,key") == {"ip": {"a": "of a"}}
    assert a.ask("_mine_get", tgt="*", fun="key") == {"a": "for a"}
    assert b.ask("revoke_auth") is True
    assert master.fleet.wheel("key.name_match", "*") == {"minions": ["a"]}


def test_13_a_keyword_cannot_slip_past_an_access_list(master):
    master.connected("a")
    limited = type(master.fleet)(master.link, {"user": "ann", "acl": ["cmd.run"]})
    with pytest.raises(RefusedError, match="would take 'runas=' for a keyword"):
        limited.start("a", "cmd.run", ["id", "runas=root"])


def test_14_replies_are_signed_and_publications_numbered(master):
    """The scripted minion checks the signature and the nonce of every reply."""
    minion = master.accepted("a").connect(checks_signatures=True)
    assert minion.pillar()["mine"] == "a"
    minion.run("test.ping", True)
    minion.check_signature(minion.publication["load"], minion.publication["sig"])
    master.stop()
    master.start()
    minion.connect()
    assert minion.serials == sorted(set(minion.serials))


def test_a_job_reaches_only_its_target_under_a_key_that_no_other_has(master):
    a, b, listener = master.connected("a"), master.connected("b"), master.accepted("c")
    listener.subscribe()
    assert listener.next_job()["fun"] == "config.get"
    job, _ = a.run("test.echo", "x", ["for a"])
    assert (job["tgt"], job["tgt_type"], job["arg"]) == (["a"], "list", ["for a"])
    sealed = codec.binary(a.publication["load"])
    assert b.publications.open(sealed) is listener.publications.open(sealed) is SharedKey().open(sealed) is None
    assert b.run("test.echo", "x", ["for b"])[0]["arg"] == ["for b"]
