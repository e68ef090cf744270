from tests.support.fleet import RunningFleet


def test_a_variable_reaches_later_states_but_not_later_runs(sandbox):
    show = "show: {cmd.run: [name: 'echo $COLOUR']}"
    assert sandbox.apply(f"COLOUR: {{environ.setenv: [value: red]}}\n{show}")["show"]["changes"]["stdout"] == "red"
    assert sandbox.apply(show)["show"]["changes"]["stdout"] == ""


def test_update_minion_reaches_later_jobs(tmp_path):
    with RunningFleet(tmp_path) as fleet:
        fleet.add("web")
        fleet.call("web", "state.single", "environ.setenv", "COLOUR", value="red", update_minion=True)
        assert fleet.call("web", "cmd.run", "printenv COLOUR") == "red"
        fleet.call("web", "environ.setenv", {"COLOUR": False}, false_unsets=True, update_minion=True)
        assert fleet.call("web", "environ.has_value", "COLOUR") is False


def test_several_variables_at_once(sandbox, monkeypatch):
    monkeypatch.setenv("ONE", "1")
    assert sandbox.call("environ.item", "ONE,UNSET", "none") == {"ONE": "1", "UNSET": "none"}
