from pathlib import Path

import pytest

from natron.config.load import load_config
from natron.node.node import Node
from natron.sdk.context import Job

FOLDERS = {
    "saltutil.sync_engines": "engines",
    "saltutil.sync_matchers": "matchers",
    "saltutil.sync_output": "output",
    "saltutil.sync_pillar": "pillar",
    "saltutil.sync_proxymodules": "proxy",
    "saltutil.sync_sdb": "sdb",
    "saltutil.sync_serializers": "serializers",
    "saltutil.sync_tops": "tops",
    "saltutil.sync_utils": "utils",
}
OF_A_MINION = {
    "saltutil.sync_clouds": "clouds",
    "saltutil.sync_executors": "executors",
    "saltutil.sync_log_handlers": "log_handlers",
    "saltutil.sync_outputters": "output",
    "saltutil.sync_resources": "resources",
    "saltutil.sync_thorium": "thorium",
    "saltutil.sync_wrapper": "wrapper",
}
OF_A_MASTER = {"saltutil.sync_auth": "auth", "saltutil.sync_roster": "roster", "saltutil.sync_runners": "runners"}
OF_A_MASTER["saltutil.sync_wheel"] = "wheel"


@pytest.mark.parametrize(("name", "folder"), (FOLDERS | OF_A_MINION).items())
def test_a_function_and_a_state_fetch_their_own_kind_alone(sandbox, name, folder):
    sandbox.write("states/_modules/other.py", "")
    sandbox.write(f"states/_{folder}/one.py", "")
    assert sandbox.call(name) == [f"{folder}.one"]
    sandbox.write(f"states/_{folder}/two.py", "")
    assert [*sandbox.state(name, "fetch")["changes"].values()] == [[f"{folder}.two"]]
    assert sandbox.call("saltutil.list_extmods") == {folder: ["one", "two"]}


@pytest.mark.parametrize(("name", "folder"), (FOLDERS | OF_A_MASTER).items())
def test_a_runner_fetches_its_kind(sandbox, name, folder):
    sandbox.write(f"states/_{folder}/one.py", "")
    sandbox.write("conf/master", (sandbox.config_dir / "minion").read_text())
    opts = load_config("master", str(sandbox.config_dir))
    assert Node(opts).run(Job(name), kind="runners").value == [f"{folder}.one"]
    assert Path(opts.paths.extmods, folder, "one.py").exists()


def test_clearing_the_cache_keeps_the_modules(sandbox):
    sandbox.write("states/_modules/own.py", "def here():\n    return True\n")
    sandbox.call("saltutil.sync_modules")
    (stale := Path(sandbox.context().opts.paths.cache, "stale")).write_text("")
    assert sandbox.call("saltutil.clear_cache") and not stale.exists() and sandbox.call("own.here")
