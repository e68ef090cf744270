import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from natron.errors import ConfigError
from natron.schedule.book import Book

HOURLY = {"function": "test.ping", "hours": 1}
DEFAULTS = {"maxrunning": 1, "enabled": True, "jid_include": True}
SAVED_BY_SALT = """
schedule:
  __mine_interval: {function: mine.update, minutes: 60}
  enabled: true
  nightly: {function: state.apply, cron: 0 3 * * *, name: nightly, _next_fire_time: null, run: true, splay: null}
  configured: {function: test.ping, hours: 1, name: configured, enabled: true, jid_include: true, maxrunning: 1}
"""


def listed(sandbox, **options):
    return sandbox.call("schedule.list", return_yaml=False, **options)


def test_a_job_is_added_modified_and_deleted_with_salts_answers(sandbox):
    assert sandbox.call("schedule.add", "a", test=True, **HOURLY)["comment"] == "Job: a would be added to schedule."
    assert sandbox.call("schedule.list") == "schedule: {}\n"
    added = sandbox.call("schedule.add", "a", job_args=["x"], **HOURLY)
    assert added == {"comment": "Added job: a to schedule.", "changes": {"a": "added"}, "result": True}
    assert listed(sandbox) == {"a": {**HOURLY, **DEFAULTS, "name": "a", "args": ["x"]}}
    assert sandbox.run("schedule.add", "a", **HOURLY).retcode == 1
    assert sandbox.call("schedule.modify", "a", hours=1)["comment"] == "Job a in correct state"
    new = sandbox.call("schedule.modify", "a", cron="0 3 * * *")["changes"]["a"]["new"]
    assert new == listed(sandbox)["a"] and (new["args"], "hours" in new) == (["x"], False)
    assert "args" not in sandbox.call("schedule.modify", "a", **HOURLY)["changes"]["a"]["new"]
    assert sandbox.call("schedule.delete", "a")["changes"] == {"a": "removed"}
    assert sandbox.call("schedule.delete", "a")["result"] is False


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("enabled", HOURLY, "reserved"),
        ("a", {"function": "test.ping", "seconds": "often"}, "not a number"),
        ("a", {**HOURLY, "spaly": 5}, "Did you mean 'splay'"),
    ],
)
def test_a_bad_job_is_refused_and_not_stored(sandbox, name, options, message):
    refused = sandbox.run("schedule.add", name, **options)
    assert refused.retcode and message in refused.value["comment"] and listed(sandbox) == {}


def test_a_job_is_built_without_being_added_and_is_switched_on(sandbox):
    assert sandbox.call("schedule.build_schedule_item", "a", **HOURLY) == {**HOURLY, **DEFAULTS, "name": "a"}
    assert listed(sandbox) == {}
    sandbox.call("schedule.add", "a", enabled=False, **HOURLY)
    assert sandbox.call("schedule.enable_job", "a")["changes"] == {"a": "enabled"} and listed(sandbox)["a"]["enabled"]


def test_the_switch_is_never_a_job(sandbox):
    sandbox.configure(schedule={"enabled": True, "a": HOURLY})
    sandbox.call("schedule.disable")
    assert (sandbox.call("schedule.is_enabled"), list(listed(sandbox))) == (False, ["a"])
    sandbox.call("schedule.enable")
    assert (sandbox.call("schedule.is_enabled"), sandbox.call("schedule.errors")) == (True, [])


def test_the_pillars_jobs_can_be_steered_but_not_edited(sandbox):
    sandbox.set_pillar({"schedule": {"p": HOURLY}})
    sandbox.call("schedule.add", "own", **HOURLY)
    assert list(listed(sandbox, where="pillar")) == ["p"]
    assert "set in the pillar" in sandbox.call("schedule.delete", "p")["comment"]
    assert sandbox.call("schedule.purge")["changes"] == {"own": "removed"}
    sandbox.call("schedule.postpone_job", "p", "2090-01-01T00:00:00", "2090-01-02T00:00:00")
    assert listed(sandbox)["p"]["run_explicit"][0]["time"] == "2090-01-02T00:00:00"
    assert "does not have the form" in sandbox.call("schedule.skip_job", "p", "soon")["comment"]
    sandbox.call("schedule.disable_job", "p")
    assert listed(sandbox, show_disabled=False) == {}


def test_a_deleted_job_of_the_config_comes_back_when_the_config_changes_it(sandbox):
    sandbox.configure(schedule={"a": HOURLY})
    sandbox.call("schedule.delete", "a")
    assert listed(sandbox) == {}
    sandbox.configure(schedule={"a": HOURLY | {"hours": 2}})
    assert listed(sandbox)["a"]["hours"] == 2


def test_unsaved_changes_go_unless_they_are_saved(sandbox):
    sandbox.call("schedule.add", "brief", persist=False, **HOURLY)
    sandbox.call("schedule.add", "lasting", **HOURLY)
    assert set(listed(sandbox)) == {"brief", "lasting"}
    sandbox.call("schedule.reload")
    assert set(listed(sandbox)) == {"lasting"}
    sandbox.call("schedule.add", "brief", persist=False, **HOURLY)
    sandbox.call("schedule.save")
    sandbox.call("schedule.reload")
    assert set(listed(sandbox)) == {"brief", "lasting"}


def test_a_fault_in_the_config_names_its_file_and_line(sandbox):
    path = sandbox.write("conf/minion.d/jobs.conf", "schedule:\n  good: {function: a.b, days: 1}\n  bad: true\n")
    [fault] = sandbox.run("schedule.errors").value
    assert f"'bad' in {path}:3" in fault and list(listed(sandbox)) == ["good"]


@pytest.mark.parametrize("text", [SAVED_BY_SALT, "\ufeff" + SAVED_BY_SALT.replace("\n", "\r\n").rstrip()])
def test_salts_saved_schedule_is_imported_once(sandbox, text):
    sandbox.configure(schedule={"configured": HOURLY})
    saved = sandbox.write("conf/minion.d/_schedule.conf", text.encode())
    assert listed(sandbox)["nightly"] == {"function": "state.apply", "cron": "0 3 * * *", "name": "nightly", **DEFAULTS}
    sandbox.call("schedule.delete", "nightly")
    sandbox.configure(schedule={"configured": HOURLY | {"hours": 2}})
    assert {name: job["hours"] for name, job in listed(sandbox).items()} == {"configured": 2}
    assert saved.read_bytes() == text.encode()


def test_the_import_waits_for_the_handover(sandbox):
    sandbox.write("work/salt/minion.d/_schedule.conf", SAVED_BY_SALT)
    sandbox.configure(inherit=str(sandbox.work / "salt"))
    sandbox.call("schedule.add", "own", **HOURLY)
    assert set(listed(sandbox)) == {"own"}
    sandbox.configure(handover=True)
    assert set(listed(sandbox)) == {"own", "nightly", "configured"}


@pytest.mark.parametrize(
    ("text", "message"), [("format: 2\n", "later Natron"), ("entries: 3\n", "damaged"), ("\0", "damaged")]
)
def test_an_unreadable_store_is_reported_and_never_overwritten(sandbox, text, message):
    sandbox.configure(schedule={"a": HOURLY})
    sandbox.call("schedule.disable")
    (path := Path(Book(sandbox.context().opts, "schedule").path)).write_text(text)
    assert message in sandbox.call("schedule.errors")[0]
    with pytest.raises(ConfigError, match=message):
        listed(sandbox)
    with pytest.raises(ConfigError, match=message):
        sandbox.call("schedule.add", "b", **HOURLY)
    assert path.read_text() == text


TRICKY = st.sampled_from(["010", "17:00", "1e3", "2030-01-01", "no", "~", "=", "<<", "0o7", "1_0"])
LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary() | TRICKY


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(LEAVES | st.dictionaries(st.integers() | TRICKY, LEAVES, max_size=3), max_size=4))
def test_arguments_are_stored_exactly(sandbox, args):
    book = Book(sandbox.context().opts, "schedule")
    book.edit(lambda edits: edits.put("a", {"args": args}))
    assert book.read().entries["a"] == {"args": args}


@pytest.mark.parametrize(
    ("function", "options", "after"),
    [
        (
            "present",
            {"function": "test.echo", "job_args": ["x"], "minutes": 5},
            lambda jobs: jobs["a"]["args"] == ["x"],
        ),
        ("absent", {}, lambda jobs: not jobs),
        ("disabled", {}, lambda jobs: jobs["a"]["enabled"] is False),
    ],
)
def test_states_preview_converge_and_settle(sandbox, function, options, after):
    def apply(**more):
        arguments = [{key: value} for key, value in options.items()]
        return sandbox.apply(f"#!json\n{json.dumps({'a': {f'schedule.{function}': arguments}})}", **more)["a"]

    assert sandbox.apply("a: {schedule.present: [function: test.ping, hours: 1]}")["a"]["changes"] == {"a": "added"}
    before = listed(sandbox)
    assert apply(test=True)["result"] is None and listed(sandbox) == before
    assert apply()["changes"] and after(listed(sandbox))
    assert (apply()["result"], apply()["changes"]) == (True, {})


def test_a_state_with_a_bad_job_fails_with_its_line(sandbox):
    result = sandbox.apply("a: {schedule.present: [function: test.ping, when: never]}")["a"]
    assert result["result"] is False and "sandbox.sls:1" in result["comment"] and "'never'" in result["comment"]
