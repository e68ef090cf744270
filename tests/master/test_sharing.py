"""Pillar, events, the mine, peers and access lists: who gets to see and do what."""

import os
import subprocess
import sys

import pytest

from natron.errors import LimitError, RefusedError
from natron.wire.fleet import Fleet, only_returns, read_updates
from tests.support.master import until


@pytest.fixture(scope="module")
def settings():
    return {
        "peer": {"web1": [{"db*": ["test.*"]}]},
        "peer_run": {"web1": ["test.arg"]},
        "publisher_acl": {"nobody": [{"web*": ["test.ping"]}]},
        "publisher_acl_blacklist": {"modules": ["system"], "users": ["sudo_mallory"]},
        "secret_pillar_keys": ["token"],
        "pillar_render_timeout": 8,
    }


@pytest.fixture(scope="module", autouse=True)
def pillar_tree(shared_master):
    root = shared_master.root
    (root / "pillar/top.sls").write_text("base: {'*': [main]}")
    (root / "pillar/main.sls").write_text(
        "#!py\ndef run():\n"
        "    if __grains__['id'].startswith('hung'):\n"
        f"        open('{root}/' + __grains__['id'], 'w').close()\n"
        "        __import__('time').sleep(600)\n"
        "    return {'me': __grains__['id'], 'token': 'planted-' + 'secret'}\n"
    )


def test_a_pillar_goes_to_its_own_minion_and_is_stored_masked(master):
    [web] = master.online("web1", id="db1")
    assert web.request("pillar.render", grains={"id": "db1"})["data"] == {"me": "web1", "token": "planted-secret"}
    web.request("pillar.render", grains={}, override={"me": "other"})
    assert master.fleet.targets("me:web1", "pillar") == {"web1": True}
    assert master.fleet.targets("id:db1", "grain") == {}
    master.fleet.request("events.cursor")
    assert master.files_holding("planted-secret") == []


def test_hung_renders_delay_nobody_else_and_are_stopped(master):
    *hung, web = master.online("hung1", "hung2", "web1")
    for minion in hung:
        minion.ask("pillar.render", grains={})
    until(lambda: all((master.root / minion.name).exists() for minion in hung))
    assert web.request("pillar.render", grains={})["data"]["me"] == "web1"
    for minion in hung:
        assert "stopped after 8 seconds" in minion.answer()["errors"][0]


def test_grain_changes_reach_targeting(master):
    [web] = master.online("web1", site="east")
    web.request("grains.update", grains={"site": "west"})
    assert (master.fleet.targets("site:east", "grain"), master.fleet.targets("site:west", "grain")) == (
        {},
        {"web1": True},
    )
    with pytest.raises(LimitError):
        web.request("grains.update", grains={"big": "x" * (2 << 20)})


def test_files_are_served_but_not_from_outside_the_tree(master):
    [web] = master.online("web1")
    (master.root / "states/motd").write_text("hello")
    assert web.request("files.read", saltenv="base", paths=["motd"]) == [b"hello"]
    with pytest.raises(RefusedError):
        web.request("files.range", saltenv="base", path="../conf/master", offset=0)


def test_events_name_their_true_sender(master):
    [web] = master.online("web1")
    cursor = master.fleet.request("events.cursor")
    web.request("event.send", tag="app/done", data={"id": "db1"})
    web.request("event.send", tag="salt/beacon/web1/load/", data={"id": "db1", "1m": 3})
    for tag in ("salt/auth", "salt/key", "salt/job/1/ret/web1", "salt/minion/db1/start", "salt/beacon/db1/load/"):
        with pytest.raises(RefusedError, match="reserved"):
            web.request("event.send", tag=tag, data={})
    with pytest.raises(LimitError, match="max_event_size"):
        web.request("event.send", tag="big", data="x" * (1 << 20))
    sent, beacon = master.fleet.events(after=cursor, follow=False)
    assert (sent.data["id"], sent.data["data"], sent.data["cmd"]) == ("web1", {"id": "db1"}, "_minion_event")
    assert (beacon.id, beacon.data["id"], beacon.data["1m"]) == (sent.id + 1, "web1", 3)


def test_a_reader_follows_new_events_until_its_timeout(master):
    following = master.fleet.events(["app/*"], after=master.fleet.request("events.cursor"))
    for number in range(2):
        master.fleet.request("events.publish", tag="other", data={})
        master.fleet.request("events.publish", tag="app/n", data={"n": number})
        assert next(following).data["n"] == number
    assert list(master.fleet.events(timeout=0.1)) == []


def test_the_mine_obeys_allow_tgt_and_gives_no_pillar_away(master):
    db, web, other = master.online("db1", "web1", "other")
    db.request("pillar.render", grains={})
    db.request("mine.set", entries={"ip": {"value": "10.0.0.1"}, "dsn": {"value": "private", "allow_tgt": "web*"}})
    question = {"tgt": "db*", "names": ["ip", "dsn"]}
    assert web.request("mine.get", **question) == {"dsn": {"db1": "private"}, "ip": {"db1": "10.0.0.1"}}
    assert other.request("mine.get", **question) == {"ip": {"db1": "10.0.0.1"}}
    assert other.request("mine.get", tgt="me:db1", tgt_type="pillar", names=["ip"])
    for tgt, tgt_type in (("me:d*", "pillar"), ("me:d.*", "pillar_pcre"), ("J@me:d.*", "compound")):
        assert other.request("mine.get", tgt=tgt, tgt_type=tgt_type, names=["ip"]) == {}
    with pytest.raises(LimitError):
        db.request("mine.set", entries={str(number): {"value": 1} for number in range(300)}, clear=True)
    db.request("mine.delete", name="dsn")
    assert web.request("mine.get", **question) == {"ip": {"db1": "10.0.0.1"}}


def test_peers_may_do_what_is_listed_and_no_more(master):
    web, similar, db = master.online("web1", "web10", "db1")
    web.ask("peer.publish", job={"tgt": "db1", "fun": "test.ping"}, wait=60)
    job = db.next_job()
    db.finish(job["jid"], True)
    assert [(each.minion, each.value) for each in only_returns(read_updates([web.answer()]))] == [("db1", True)]
    assert job["user"] == "web1"
    for minion, tgt, fun in ((web, "*", "test.ping"), (web, "db1", "cmd.run"), (similar, "db1", "test.ping")):
        with pytest.raises(RefusedError):
            minion.request("peer.publish", job={"tgt": tgt, "fun": fun})
    assert web.request("peer.runner", fun="test.arg", args=[1], kwargs={})[0] == {"args": [1], "kwargs": {}}
    with pytest.raises(RefusedError, match="peer_run"):
        web.request("peer.runner", fun="test.get_opts", args=[], kwargs={})


def test_a_limited_user_sees_only_their_own_jobs(master):
    master.online("web1")
    ann, bob = (Fleet(master.link, {"user": name, "acl": ["test.ping"]}) for name in ("ann", "bob"))
    jid = ann.start("web1", "test.ping").jid
    assert ann.request("jobs.get", jid=jid)["user"] == "ann"
    for attempt in (lambda: list(bob.watch(jid)), lambda: list(bob.stored(jid)), lambda: bob.wheel("key.list_all")):
        with pytest.raises(RefusedError):
            attempt()


def test_the_blacklist_binds_even_the_owner(master):
    master.online("web1")
    with pytest.raises(RefusedError, match=r"forbids system\.reboot"):
        master.fleet.start("web1", "test.ping, system.reboot", [[], []])
    with pytest.raises(RefusedError, match="sudo_mallory"):
        Fleet(master.link, {"user": "mallory", "sudo": True}).start("web1", "test.ping")


@pytest.mark.system
def test_publisher_acl_knows_a_local_user_by_the_socket(master):
    web, _ = master.online("web1", "db1")
    os.chmod(master.root, 0o755)
    script = """
import os, pwd, sys
from natron.errors import RefusedError
from natron.wire.blocking import local_link
from natron.wire.fleet import Fleet
import select
os.setuid(pwd.getpwnam("nobody").pw_uid)
link = local_link(sys.argv[1], "master")
for claim, tgt, fun in [(None, "*1", "test.ping"), (None, "web1", "cmd.run"), ({"user": "root"}, "web1", "cmd.run"),
                        ({"user": "root", "sudo": True}, "web1", "cmd.run"), (None, "web1", "test.ping")]:
    try:
        print(Fleet(link, claim).start(tgt, fun).minions)
    except RefusedError:
        print("refused")
"""
    done = subprocess.run([sys.executable, "-c", script, master.paths.socket], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["refused"] * 4 + ["['web1']"], done.stderr
    assert web.next_job()["user"] == "nobody"
