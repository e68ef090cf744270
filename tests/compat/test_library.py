"""The stand-ins for Salt's library. `answers.py` records what Salt itself gives."""

import importlib
import re
import socket
from pathlib import Path

import pytest

from natron.compat.imports import salt_library
from natron.compat.provided import lacking, provided
from natron.testing import Sandbox
from tests.compat import answers


@pytest.fixture(scope="module")
def salt(tmp_path_factory):
    with salt_library(Sandbox(tmp_path_factory.mktemp("library")).context()):
        yield importlib.import_module("salt")


@pytest.mark.parametrize(("expression", "recorded"), answers.read(), ids=lambda text: text[:40])
def test_answers(salt, expression, recorded):
    assert answers.answer(expression, salt, opts={}) == recorded


def test_every_provided_name_exists(salt):
    for module, names in provided().items():
        assert [name for name in names if not hasattr(importlib.import_module(module), name)] == []
        assert not any(lacking(f"{module}.{name}") for name in names)


def test_files_and_the_cache(salt, tmp_path):
    with salt.utils.atomicfile.atomic_open(str(tmp_path / "a"), "w") as file:
        file.write("é")
        assert not (tmp_path / "a").exists()
    with salt.utils.files.fopen(tmp_path / "a") as file:
        assert file.read() == "é"
    cache = salt.cache.factory({})
    cache.store("a/b", "x/y", {"n": 1})
    assert (cache.list("a/b"), cache.fetch("a/b", "x/y")) == (["x/y"], {"n": 1})
    assert (cache.flush("a"), cache.fetch("a/b", "x/y")) == (True, {})


def test_a_context_has_the_members_that_the_manual_calls_public(sandbox):
    manual = (Path(__file__).parents[2] / "docs/how-to/plugins.md").read_text()
    rows = re.findall(r"^\| `(?:Read)?Context` \|(.*)", manual, re.MULTILINE)
    members = set(re.findall(r"`(\w+)`", "".join(rows)))
    assert {"query", "run"} <= members <= set(dir(sandbox.context()))
    assert "salt_library" not in dir(sandbox.context())


def test_a_lock_has_one_holder(salt, tmp_path):
    with salt.utils.files.wait_lock(str(tmp_path / "a")), pytest.raises(salt.exceptions.FileLockError):
        salt.utils.files.wait_lock(str(tmp_path / "a"), timeout=0).__enter__()
    assert not list(tmp_path.glob("a*"))


def test_a_walk_ends_at_a_loop_of_links(salt, tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "a/b/up").symlink_to("..")
    walked = [Path(parent).name for parent, _, _ in salt.utils.files.safe_walk(str(tmp_path / "a"), topdown=False)]
    assert walked == ["b", "a"]


def test_a_pending_inner_state_makes_the_outer_one_pending(salt):
    inner = {"name": "n", "result": None, "comment": "", "changes": {}}
    assert salt.utils.state.merge_subreturn({"result": True}, inner)["result"] is None


def test_the_peers_of_a_port(salt):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()):
        port = server.getsockname()[1]
        assert salt.utils.network.remote_port_tcp(port) == {"127.0.0.1"}
        assert salt.utils.network.isportopen("127.0.0.1", port) == 0


def test_a_beacon_wraps_a_built_in_one(sandbox):
    text = """
        from salt.beacons import load

        def __virtual__():
            return load.__virtual__() and "mine"

        def validate(config):
            return load.validate(config)
    """
    sandbox.write("states/_beacons/mine.py", text)
    sandbox.call("saltutil.sync_beacons")
    validate = sandbox.context().plugin("beacons", "mine.validate")
    assert [validate(config)[0] for config in ([{"averages": {"1m": [0, 2]}}], [{"nonsense": 1}])] == [True, False]


def test_a_module_can_sync_one_kind(sandbox):
    sandbox.write("states/_grains/own.py", "")
    with salt_library(sandbox.context()):
        sync = importlib.import_module("salt.utils.extmods").sync
        assert [sync({}, "grains"), sync({}, "grains")] == [(["grains.own"], True), ([], False)]
