"""Each control holds on every route to a state."""

import concurrent.futures
import time

import pytest

ROUTES = {
    "apply": ("state.apply", "main"),
    "highstate": ("state.apply",),
    "top": ("state.top", "top.sls"),
    "sls_id": ("state.sls_id", "make", "main"),
    "include": ("state.sls", "outer"),
    "nested": ("state.sls", "nested"),
}
WITHOUT_SLS = ["single", "high", "low", "template_str"]


@pytest.fixture
def made(sandbox, write):
    """Take a route to a state that makes a file, and say whether it did."""
    command = f"touch {sandbox.work}/made"
    write("main", f"make: {{cmd.run: [name: {command}]}}")
    write("top", "base: {'*': [main]}")
    write("outer", "include: [main]")
    write("nested", "n: {module.run: [state.sls: [main]]}")
    routes = ROUTES | {
        "single": ("state.single", "cmd.run", command),
        "high": ("state.high", {command: {"cmd": ["run"]}}),
        "low": ("state.low", {"state": "cmd", "fun": "run", "name": command}),
        "template_str": ("state.template_str", f"{command}: cmd.run"),
    }

    def take(route, **options):
        sandbox.run(*routes[route], **options)
        return (sandbox.work / "made").exists()

    return take


CONTROLS = {
    "test in config": lambda sandbox: sandbox.configure(test=True),
    "disable_modules": lambda sandbox: sandbox.configure(disable_modules=["cmdmod"]),
    "whitelist_modules": lambda sandbox: sandbox.configure(whitelist_modules=["state"]),
    "blackout in pillar": lambda sandbox: sandbox.set_pillar({"minion_blackout": True}),
    "blackout in grains": lambda sandbox: sandbox.configure(grains={"minion_blackout": True}),
    "disabled function": lambda sandbox: sandbox.call("state.disable", "cmd.*"),
    "blacklisted command": lambda sandbox: sandbox.configure(cmd_blacklist_glob=["touch *"]),
}


@pytest.mark.parametrize("route", [*ROUTES, *WITHOUT_SLS])
def test_with_no_brake_each_route_works(made, route):
    assert made(route)


@pytest.mark.parametrize("control", CONTROLS)
def test_a_brake_holds_on_every_route(sandbox, made, control):
    CONTROLS[control](sandbox)
    assert [route for route in [*ROUTES, *WITHOUT_SLS] if made(route)] == []


def test_a_disabled_sls_stays_off_until_it_is_enabled(sandbox, made):
    sandbox.call("state.disable", "main")
    assert [route for route in ROUTES if made(route)] == []
    sandbox.call("state.enable", "main")
    assert made("apply")


def test_a_disabled_highstate_leaves_named_files_alone(sandbox, made):
    sandbox.call("state.disable", "highstate")
    assert (made("highstate"), made("top"), made("apply")) == (False, False, True)


def test_a_blackout_lets_listed_functions_through(sandbox):
    sandbox.set_pillar({"minion_blackout": True, "minion_blackout_whitelist": ["test.ping"]})
    assert sandbox.run("test.ping").value is True
    assert "blackout" in sandbox.run("test.echo", "a").value


def test_a_disabled_module_is_out_of_reach_of_templates_and_states(sandbox):
    sandbox.configure(disable_modules=["file"])
    sandbox.write("states/main.sls", "{% do salt['file.touch']('@WORK@/f') %}")
    assert "disable_modules" in sandbox.call("state.apply", "main")[0]
    assert sandbox.state("file.managed", sandbox.work / "f")["result"] is False
    assert not (sandbox.work / "f").exists()


@pytest.mark.parametrize("options", [{"tset": True}, {"Test": True}, {"test": "ture"}])
def test_a_misspelt_dry_run_is_not_a_real_one(made, options):
    assert not made("apply", **options)


def test_only_an_explicit_test_false_overrides_the_config(sandbox, made):
    sandbox.configure(test=True)
    assert made("apply", test=False)


def until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


@pytest.fixture
def held_run(sandbox):
    """A run that waits in its first state until `go` exists."""
    sls = """
        wait: {cmd.run: [name: 'touch began; until test -e go; do sleep 0.02; done', cwd: @WORK@, timeout: 60]}
        then: {file.append: [name: @WORK@/log, text: first]}
    """
    with concurrent.futures.ThreadPoolExecutor() as pool:
        run = pool.submit(sandbox.apply, sls)
        until((sandbox.work / "began").exists)
        yield run, pool
        (sandbox.work / "go").touch()


def test_a_second_run_is_refused_or_queued(sandbox, held_run):
    second = ("file.append", sandbox.work / "log")
    assert "is running as PID" in sandbox.run("state.single", "test.nop", "a").value[0]
    queued = held_run[1].submit(sandbox.state, *second, text="second", queue=True)
    until(lambda: len(sandbox.call("state.running")) == 2)
    (sandbox.work / "go").touch()
    assert queued.result(60)["result"] is True
    assert (sandbox.work / "log").read_text() == "first\nsecond\n"


def test_a_soft_kill_ends_the_run_between_states(sandbox, held_run):
    sandbox.call("state.soft_kill", sandbox.call("state.running")[0].split()[-1])
    (sandbox.work / "go").touch()
    assert list(held_run[0].result(60)) == ["wait"]


@pytest.mark.parametrize("condition", ["grains.halt", "salt['file.file_exists']('@WORK@/halt')", "halt.now"])
def test_a_blackout_is_seen_as_soon_as_its_cause_appears(sandbox, condition):
    sandbox.write("pillar/top.sls", "base: {'*': [p]}")
    sandbox.write("pillar/p.sls", f"{{% import_yaml 'halt' as halt %}}minion_blackout: {{{{ {condition} }}}}")
    for halted in (False, False, True, True):
        sandbox.write("conf/grains", f"halt: {halted}")
        sandbox.write("pillar/halt", f"now: {halted}")
        if halted:
            sandbox.write("work/halt", "")
        assert sandbox.run("test.ping").error is halted
