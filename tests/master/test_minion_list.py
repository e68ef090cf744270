from natron.testing import Sandbox


def test_a_minion_lists_the_keys_of_the_master_beside_it(master, tmp_path):
    master.fleet.wheel("key.gen_accept", "web1")
    sandbox = Sandbox(tmp_path)
    sandbox.write("conf/master", (master.root / "conf" / "master").read_text())
    assert sandbox.call("minion.list") == {
        "minions": ["web1"],
        "minions_pre": [],
        "minions_rejected": [],
        "minions_denied": [],
    }
