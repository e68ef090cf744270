"""Real daemons meet damaged files, broken pillars and values past their limits."""

from pathlib import Path

import pytest

from natron.config.load import load_config
from natron.minion.spool import Spool
from natron.node.node import Node, Outcome
from natron.node.returns import as_return
from natron.sdk.context import Job
from natron.wire.jobs import Order
from tests.support.master import RunningMaster, until


def test_a_damaged_cache_entry_is_fetched_again(fleet):
    minion = fleet.add("a")
    target = minion.root / "conf.txt"
    fleet.write("states/conf.txt", "right")
    fleet.call("a", "cp.get_file", "salt://conf.txt", str(target))
    [copy] = Path(minion.paths.cache).glob("content-v1/*.txt")
    copy.write_bytes(bytes(5))
    target.unlink()
    fleet.call("a", "cp.get_file", "salt://conf.txt", str(target))
    assert target.read_text() == "right"
    assert f"{copy} is damaged" in minion.log


def test_blackout_outlasts_a_broken_pillar_and_a_restart(fleet):
    top = fleet.write("pillar/top.sls", "base: {a: [stop]}")
    stop = "minion_blackout: true\nminion_blackout_whitelist: [test.ping]\n"
    fleet.write("pillar/stop.sls", stop)
    minion = fleet.add("a")
    fleet.write("pillar/stop.sls", stop + "port: {{ typo }}")
    minion.stop()
    assert "blackout" in minion.call("cmd.run", "true").stderr
    minion.start()
    fleet.wait_up("a")
    assert "blackout" in fleet.run("a", "cmd.run", "true").value
    top.unlink()
    fleet.call("a", "saltutil.refresh_pillar")
    assert fleet.call("a", "cmd.run", "echo free") == "free"


def test_grains_past_the_limit_are_refused_and_lock_nobody_out(fleet):
    minion = fleet.new_daemon("a")
    (minion.config_dir / "grains").write_text(f"role: web\nbig: {'x' * (1 << 20)}\n")
    minion.start()
    fleet.wait_up("a")
    assert "targets do not see these: big" in minion.log
    assert fleet.fleet.targets("role:web", "grain") == {"a": True}
    fleet.call("a", "grains.delkey", "big")
    assert "over the limit" in fleet.run("a", "grains.setval", "big", "x" * (1 << 20)).value
    assert "big" not in (minion.config_dir / "grains").read_text()


def test_a_pillar_may_be_larger_than_a_request(fleet):
    top = fleet.write("pillar/top.sls", "base: {a: [large]}")
    fleet.write("pillar/large.sls", "#!py\ndef run():\n    return {'bulk': 'v' * 17_000_000, 'word': 'steady'}")
    minion = fleet.add("a")
    assert fleet.call("a", "pillar.get", "word") == "steady"
    assert "steady" in minion.call("pillar.get", "word").stdout
    top.unlink()


def test_a_return_that_the_master_cannot_place_is_kept_on_the_minion(fleet):
    minion, jid = fleet.new_daemon("a"), "2" * 20
    Spool(minion.paths).save(as_return(Order(jid, "test.echo"), Outcome("precious"), own=False))
    minion.start()
    until(lambda: f"undelivered/{jid}.return" in minion.log)
    assert b"precious" in Path(minion.paths.state, "undelivered", f"{jid}.return").read_bytes()


def test_an_emptied_store_does_not_become_a_new_authority(tmp_path, capfd):
    with RunningMaster(tmp_path) as master:
        master.stop()
        Path(master.paths.state, "master.db").write_bytes(b"")
        with pytest.raises(AssertionError, match="the master exited"):
            master.start()
    assert "master.db is empty" in capfd.readouterr().err


def test_a_masterless_blackout_holds_through_a_typo_until_a_good_pillar_lifts_it(sandbox):
    sandbox.write("pillar/top.sls", "base: {'*': [stop]}")

    def is_held(pillar):
        sandbox.write("pillar/stop.sls", pillar)
        return Node(load_config("minion", str(sandbox.config_dir))).run(Job("test.ping")).error

    pillars = ["a: 1", "minion_blackout: true", "a: {{ typo }}", "a: 1", "a: {{ typo }}"]
    assert list(map(is_held, pillars)) == [False, True, True, False, False]
