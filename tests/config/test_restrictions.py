"""Each setting that switches something off does so."""

import pytest

from natron.config.load import load_config
from natron.errors import ConfigError, RefusedError
from natron.node import engines
from natron.sdk.registry import REGISTRIES

TREE = """
allowed: test.nop
direct: {cmd.run: [name: touch MARK]}
"""


@pytest.mark.parametrize("setting", [{"whitelist_state_modules": ["test"]}, {"disable_states": ["cmd"]}])
def test_a_state_family_that_is_switched_off_fails_and_names_the_setting(sandbox, setting):
    mark = sandbox.work / "mark"
    sandbox.write("states/tree.sls", TREE.replace("MARK", str(mark)))
    sandbox.configure(**setting)
    allowed, direct = sandbox.run("state.apply", "tree").value.values()
    assert (allowed["result"], direct["result"], mark.exists()) == (True, False, False)
    assert f"the setting {next(iter(setting))} switches it off" in direct["comment"]


@pytest.mark.parametrize(
    ("kind", "name"), [("beacons", "load.beacon"), ("runners", "test.arg"), ("returners", "syslog.returner")]
)
def test_other_plugins_can_be_switched_off(sandbox, kind, name):
    assert sandbox.context().catalog.find(kind, name)
    sandbox.configure(**{f"disable_{kind}": name.partition(".")[0]})
    with pytest.raises(RefusedError, match=f"disable_{kind}"):
        sandbox.context().catalog.get(kind, name)


def test_the_built_in_engine_can_be_switched_off(sandbox, monkeypatch):
    monkeypatch.setattr(engines, "_end_with", lambda pid: None)
    sandbox.configure(disable_engines=["script"])
    with pytest.raises(RefusedError, match="disable_engines"):
        engines.run(sandbox.context(), "script", {}, 0)


def test_a_users_grain_module_can_be_switched_off(sandbox):
    for name in ("kept", "slow"):
        sandbox.write(f"states/_grains/{name}.py", f"def grain():\n    return {{'{name}': 1}}\n")
    sandbox.configure(disable_grains=["slow"])
    sandbox.call("saltutil.sync_grains")
    assert [sandbox.call("grains.get", name) for name in ("kept", "slow")] == [1, ""]


@pytest.mark.parametrize("line", ["disable_pillars: [cmd_json]", "disable_renders: [py]", "module_executors: [sudo]"])
def test_a_restriction_that_cannot_be_kept_stops_the_start(tmp_path, line):
    (tmp_path / "minion").write_text(f"id: a\n{line}\n")
    with pytest.raises(ConfigError, match=f"minion:2: '{line.partition(':')[0]}' is not supported"):
        load_config("minion", str(tmp_path))


def test_asking_about_one_family_loads_no_other(sandbox, monkeypatch):
    sandbox.write("states/_modules/own.py", 'def greet():\n    "Says hello."\n')
    sandbox.write("states/_modules/other.py", f"open({str(sandbox.work / 'loaded')!r}, 'w').close()\n")
    sandbox.call("saltutil.sync_modules")
    (sandbox.work / "loaded").unlink(missing_ok=True)
    monkeypatch.setattr(REGISTRIES["modules"], "_modules", _only(REGISTRIES["modules"]._modules, "sys", "test", "own"))
    assert list(sandbox.call("sys.doc", "test.ping", "own")) == ["own.greet", "test.ping"]
    assert not (sandbox.work / "loaded").exists()


def _only(modules, *families):
    def checked(family, first=""):
        assert family in families
        return modules(family, first)

    return checked


@pytest.mark.parametrize("value", ["cmd,pkg", "cmd pkg", "[cmd: true]", "[[cmd]]"])
def test_a_list_that_would_switch_nothing_off_stops_the_start(tmp_path, value):
    (tmp_path / "minion").write_text(f"id: a\ndisable_modules: {value}\n")
    with pytest.raises(ConfigError, match="minion:2: 'disable_modules' must be a list of names"):
        load_config("minion", str(tmp_path))
