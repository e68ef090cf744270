"""A job sent between a key's acceptance and its minion's login must not end as offline."""

import pytest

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
