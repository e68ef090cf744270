from tests.support.fleet import RunningFleet


def test_a_job_sent_as_a_key_is_accepted_reaches_its_minion(tmp_path):
    with RunningFleet(tmp_path, auto_accept=False) as fleet:
        minion = fleet.minion("new")
        assert minion.enrol() == "pending"
        minion.ask("enrol", id="new", public_key=minion.public_key, wait=10)
        fleet.fleet.wheel("key.accept", "new")
        minion.answer()
        jid = fleet.begin("new", "test.ping")
        minion.enrol()
        minion.login()
        assert minion.next_job()["jid"] == jid
