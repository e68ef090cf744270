"""A job sent between a key's acceptance, or a master's start, and a minion's login must reach the right minions."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from natron.master import expected
from tests.support.fleet import RunningFleet


def assert_first_job_arrives(fleet, minion):
    jid = fleet.begin(minion.name, "test.ping")
    minion.enrol()
    minion.login()
    assert minion.next_job()["jid"] == jid


@pytest.mark.parametrize("is_asking", [True, False], ids=["while it asks", "between its requests"])
def test_a_key_accepted_by_hand(tmp_path, is_asking):
    with RunningFleet(tmp_path, auto_accept=False) as fleet:
        minion = fleet.minion("new")
        assert minion.enrol() == "pending"
        if is_asking:
            minion.ask("enrol", id="new", public_key=minion.public_key, wait=10)
        fleet.fleet.wheel("key.accept", "new")
        assert_first_job_arrives(fleet, minion)


def test_a_key_accepted_as_a_daemon_offers_it(tmp_path):
    with RunningFleet(tmp_path) as fleet:
        minion = fleet.minion("new")
        minion.connect(certified=False).request("enrol", id="new", public_key=minion.public_key, wait=0)
        assert_first_job_arrives(fleet, minion)


def test_a_key_that_only_a_command_offered_is_offline_at_once(tmp_path):
    with RunningFleet(tmp_path) as fleet:
        assert fleet.minion("new").enrol() == "accepted"
        assert fleet.fleet.returns("new", "test.ping")["new"].state == "offline"


def test_a_key_that_was_rejected_first(master):
    minion = master.minion("new")
    minion.enrol()
    master.fleet.wheel("key.reject", "new")
    master.fleet.wheel("key.accept", "new", include_rejected=True)
    jid = master.fleet.start("new", "test.ping").jid
    minion.enrol()
    minion.login()
    assert minion.next_job()["jid"] == jid


def test_a_master_that_has_just_restarted(master):
    [minion] = master.online("old")
    master.stop()
    master.start()
    jid = master.fleet.start("old", "test.ping").jid
    minion.login()
    assert minion.next_job()["jid"] == jid


@pytest.mark.parametrize(("target", "names"), [("G@role:db", True), ("not G@role:db", False), ("I@tier:back", True)])
def test_a_target_waits_for_what_it_reads_of_a_new_minion(master, target, names):
    (master.root / "pillar/top.sls").write_text("base: {new: [tier]}")
    (master.root / "pillar/tier.sls").write_text("tier: back")
    minion = master.minion("new")
    minion.enrol()
    master.fleet.wheel("key.accept", "new")
    with ThreadPoolExecutor(1) as pool:
        starting = pool.submit(master.fleet.start, target, "test.ping", tgt_type="compound")
        minion.enrol()
        minion.login(grains={"role": "db"}, has_pillar=False)
        minion.request("pillar.render", grains={}, is_own=True)
        assert bool(starting.result()) is names


def test_one_that_never_comes_is_given_up(monkeypatch):
    monkeypatch.setattr(expected, "SECONDS", 0.01)

    async def overdue():
        awaited, told = expected.Expected(), asyncio.Queue()
        awaited.on_overdue = told.put_nowait
        for name in ("came", "lost"):
            awaited.add(name)
        awaited.discard("came")
        await awaited.wait_for(["came", "lost"])
        return await told.get(), list(awaited)

    assert asyncio.run(overdue()) == ({"lost"}, [])
