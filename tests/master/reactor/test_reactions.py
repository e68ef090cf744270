import itertools
import json
import tempfile
from pathlib import Path

import pytest

from natron.errors import ConfigError
from natron.master.reactor.loops import BURST
from natron.master.reactor_rules import Rules
from tests.support.fleet import RunningFleet
from tests.support.master import PATIENCE, RunningMaster, until

ECHO = "r: {runner.event.send: [tag: 'heard/{{ data.n }}']}"
_numbers = itertools.count()


@pytest.fixture(scope="module")
def fleet():
    with tempfile.TemporaryDirectory() as root, RunningFleet(Path(root)) as fleet:
        fleet.add("web1")
        yield fleet


@pytest.fixture
def react(fleet):
    """Adds a rule with a file of its own, and gives the events from then on."""
    patterns = []

    def add(pattern, text):
        name = f"r{next(_numbers)}.sls"
        fleet.write(f"states/{name}", text)
        after = fleet.fleet.request("events.cursor")
        assert fleet.fleet.request("reactor.add", pattern=pattern, files=[f"salt://{name}"])
        patterns.append(pattern)
        return lambda *globs: fleet.fleet.events(globs, after=after, timeout=PATIENCE)

    yield add
    for pattern in patterns:
        fleet.fleet.request("reactor.delete", pattern=pattern)


def send(master, tag, **data):
    master.fleet.request("events.publish", tag=tag, data=data)


def stored(master, pattern):
    return list(master.fleet.events([pattern], after=0, follow=False))


def test_all_four_kinds_answer_a_minions_event(fleet, react, tmp_path):
    events = react(
        "app/deploy",
        f"""
        on_minion:
          local.test.arg:
            - tgt: {{{{ data.id }}}}
            - args:
              - version: {{{{ data.data.version }}}}
        older_spelling:
          cmd.test.echo:
            - tgt: 'id:web*'
            - expr_form: grain
            - arg: [{{{{ tag }}}}]
        on_master:
          runner.test.arg:
            - args: [first, who: {{{{ data.id }}}}]
        keys:
          wheel.key.gen_accept:
            - args: [id_: seeded]
        here:
          caller.cmd.run:
            - args: [cmd: touch {tmp_path}/called]
        """,
    )
    fleet.call("web1", "event.send", "app/deploy", {"version": 42})
    returns = (event.data for event in events("salt/job/*/ret/web1") if event.data["fun"] != "event.send")
    by_function = {data["fun"]: data for data in itertools.islice(returns, 2)}
    assert by_function["test.arg"]["return"]["kwargs"]["version"] == 42
    assert by_function["test.echo"]["return"] == "app/deploy"
    assert by_function["test.echo"]["user"].startswith("Reactor:r")
    assert next(events("salt/run/*/ret")).data["return"] == {"args": ["first"], "kwargs": {"who": "web1"}}
    assert next(events("salt/key")).data["id"] == "seeded"
    until((tmp_path / "called").exists)


@pytest.mark.parametrize(
    "text", ["x\n    - tgt: '*'", "a: b", "*", "007", "yes", "cwd=/", "{{ 1 + 1 }}", "'\"", "# none", "é\t[1]"]
)
def test_an_events_text_stays_text(fleet, react, text):
    events = react(
        "note",
        """
        r:
          local.test.arg:
            - tgt: web1
            - arg:
              - {{ data.text }}
              - "<{{ data.text }}>"
              - {{ data | json }}
        """,
    )
    send(fleet, "note", text=text)
    bare, quoted, whole = next(events("salt/job/*/ret/web1")).data["return"]["args"]
    assert (bare, quoted, whole["text"]) == (text, f"<{text}>", text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\nb: {{ data.absent.deeper }}", ".sls:2"),
        ("#!mako|yaml\na: ${tag}", "cannot use Mako"),
        ("\n\nr: {locl.test.ping: [tgt: web1]}", "Did you mean 'local'"),
        ("r: {local.test.ping: []}", "has no target"),
        ("r: {local.test.ping: [tgt: nobody]}", "No minions matched the target 'nobody'"),
        ("r: {runner.no.such: []}", "Runner 'no.such' is not available"),
        ("r: {wheel.key.accept: []}", "needs the argument 'match'"),
        ("- a list", "must map IDs to reactions"),
    ],
)
def test_a_fault_is_reported_on_the_bus_and_in_the_log(fleet, react, text, cause):
    events = react("faulty", text)
    send(fleet, "faulty")
    report = next(events("natron/reactor/error")).data
    assert cause in report["message"]
    assert (report["tag"], report["file"][:8]) == ("faulty", "salt://r")
    assert cause in Path(fleet.paths.log).read_text()


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ("loop", "r: {runner.event.send: [tag: loop]}"),
        ("salt/job/*/ret/web1", "r: {local.test.ping: [tgt: web1]}"),
    ],
)
def test_a_reactor_that_triggers_itself_is_throttled_and_says_so(fleet, react, pattern, text):
    events = react(pattern, text)
    send(fleet, "loop")
    fleet.call("web1", "test.ping")
    seen = itertools.takewhile(lambda event: "throttled" not in event.tag, events(pattern, "natron/reactor/*"))
    assert BURST < len(list(seen)) < 2 * BURST
    assert "triggers itself" in next(events("natron/reactor/throttled")).data["message"]
    assert "triggers itself" in Path(fleet.paths.log).read_text()


def test_a_flood_from_outside_is_not_throttled(fleet, react):
    events = react("flood", "r: {local.test.echo: [tgt: web1, arg: ['n{{ data.n }}']]}")
    for n in range(3 * BURST):
        send(fleet, "flood", n=n)
    returns = itertools.islice(events("salt/job/*/ret/web1"), 3 * BURST)
    assert {event.data["return"] for event in returns} == {f"n{n}" for n in range(3 * BURST)}


def test_rules_are_managed_by_runners(fleet):
    assert fleet.cli("run", "reactor.add", "a/*", "reactors=salt://a.sls").returncode == 0
    assert json.loads(fleet.cli("run", "reactor.list", "--out=json").stdout) == [{"a/*": ["salt://a.sls"]}]
    assert [fleet.cli("run", "reactor.delete", "a/*").returncode for _ in range(2)] == [0, 1]


def test_each_event_fires_once_across_a_stop_and_a_kill(tmp_path):
    (tmp_path / "echo.sls").write_bytes(b"\xef\xbb\xbf" + ECHO.encode() + b"\r\n")
    with RunningMaster(tmp_path, reactor=[{"say": str(tmp_path / "echo.sls")}]) as master:
        for n in range(20):
            send(master, "say", n=n)
        master.stop()
        master.start()
        until(lambda: len(stored(master, "heard/*")) >= 20)
        master.stop(kill=True)
        master.start()
        send(master, "say", n=20)
        until(lambda: stored(master, "heard/20"))
        assert sorted(event.tag for event in stored(master, "heard/*")) == sorted(f"heard/{n}" for n in range(21))


def test_a_master_killed_between_claiming_an_event_and_reacting_says_so_once(tmp_path):
    hold = tmp_path / "hold"
    (tmp_path / "slow.sls").write_text(
        f"{{% do salt.cmd.shell('touch {hold}; while [ -e {hold} ]; do sleep 0.1; done') %}}\n{ECHO}"
    )
    with RunningMaster(tmp_path, reactor=[{"say": str(tmp_path / "slow.sls")}]) as master:
        send(master, "say", n=1)
        until(hold.exists)
        master.stop(kill=True)
        hold.unlink()
        master.start()
        [report], [said] = until(lambda: stored(master, "natron/reactor/error")), stored(master, "say")
        assert f"died while it reacted to events from id {said.id}." in report.data["message"]
        master.stop()
        master.start()
        assert (stored(master, "natron/reactor/error"), stored(master, "heard/*"), hold.exists()) == (
            [report],
            [],
            False,
        )


def test_an_inherited_reactor_waits_for_the_handover_and_skips_what_came_before(tmp_path):
    (tmp_path / "salt").mkdir()
    (tmp_path / "echo.sls").write_text(ECHO)
    (tmp_path / "salt/master").write_text(f"reactor: [say: [{tmp_path}/echo.sls]]")
    with RunningMaster(tmp_path, inherit=str(tmp_path / "salt")) as master:
        assert master.fleet.request("reactor.list") == []
        send(master, "say", n=1)
    with RunningMaster(tmp_path, inherit=str(tmp_path / "salt"), handover=True) as master:
        send(master, "say", n=2)
        assert [event.tag for event in until(lambda: stored(master, "heard/*"))] == ["heard/2"]


@pytest.mark.parametrize("setting", [["a/*"], [{"a/*": ["relative.sls"]}], [{"a/*": None}], "/no/such/file"])
def test_malformed_rules_are_refused(setting):
    with pytest.raises(ConfigError, match="reactor"):
        Rules(setting)
