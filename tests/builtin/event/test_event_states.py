from tests.support.fleet import RunningFleet

TREE = """
app/sent: {event.send: [data: {n: 1}, with_grains: [id], stage: late]}
app/quiet: {event.fire_master: [show_changed: false]}
changed: test.succeed_with_changes
app/watched: {event.wait: [data: {n: 2}, watch: [test: changed]]}
app/once: {event.send: [show_changed: false, watch: [test: changed]]}
app/idle: event.wait
"""


def test_states_send_their_events_once_and_only_in_a_real_run(tmp_path):
    with RunningFleet(tmp_path) as fleet:
        fleet.write("states/tell.sls", TREE)
        fleet.new_daemon("web1").start()
        fleet.wait_up("web1")

        def run(**how):
            results = fleet.call("web1", "state.apply", "tell", **how).values()
            sent = [(each.tag, each.data["data"]) for each in fleet.fleet.events(["app/*"], after=0, follow=False)]
            return {each["name"]: each for each in results}, sent

        predicted, sent = run(test=True)
        assert (sent, predicted["app/watched"]["result"], predicted["app/idle"]["result"]) == ([], None, True)

        results, sent = run()
        assert all(each["result"] for each in results.values())
        assert results["app/sent"]["changes"] == {"tag": "app/sent", "data": {"n": 1}}
        assert results["app/quiet"]["changes"] == results["app/idle"]["changes"] == {}
        assert [tag for tag, _ in sent] == ["app/sent", "app/quiet", "app/watched", "app/once"]
        assert sent[0][1] == {"n": 1, "stage": "late", "grains": {"id": "web1"}}


def test_an_event_with_nowhere_to_go_fails_its_state(sandbox):
    result = sandbox.state("event.send", "app/lost")
    assert result["result"] is False and "nowhere to go" in result["comment"]
