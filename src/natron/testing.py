"""For testing plugins and state trees. The names here are public.

With `pytest_plugins = ["natron.testing"]` in `conftest.py`, it gives the fixtures `state_tree` and `compile_states`.
"""

from __future__ import annotations

import json
import os
import sys
import tempfile
import textwrap
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from natron.config import Config
from natron.config.load import load_config
from natron.errors import NatronError
from natron.node.node import Node, Outcome
from natron.sdk.context import Context, Job

if TYPE_CHECKING:
    from natron.review.treetests.compiling import Compiled

__all__ = ["Sandbox", "StateTree"]

_Folders = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class Sandbox:
    """A minion that keeps its config, trees, caches and journal under `root`. It isolates nothing else.

    States and functions act on the real machine, with the rights of the test: `pkg.installed` really installs.
    `states/`, `pillar/` and `conf/` are its trees and config; `work/` is an empty folder for states to manage.
    """

    def __init__(self, root: Path, **settings: Any) -> None:
        self.root = root
        self.work = root / "work"
        self.config_dir = root / "conf"
        for name in ("conf", "states", "pillar", "work"):
            (root / name).mkdir(parents=True, exist_ok=True)
        self._settings: dict[str, Any] = {
            "id": "sandbox",
            "root_dir": str(root / "var"),
            "file_client": "local",
            "enable_fqdns_grains": False,
            "file_roots": {"base": [str(root / "states")]},
            "pillar_roots": {"base": [str(root / "pillar")]},
        }
        self.configure(**settings)

    def configure(self, **settings: Any) -> None:
        """Add to the minion's config file."""
        self._settings |= settings
        (self.config_dir / "minion").write_text(json.dumps(self._settings, default=str))

    def write(self, path: str, content: str | bytes) -> Path:
        """Write a file under `root`. Text is dedented and `@WORK@` is filled in; bytes go in as they are."""
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").replace("@WORK@", str(self.work)).encode()
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
        return target

    def set_pillar(self, data: dict[str, Any]) -> None:
        self.write("pillar/top.sls", "base: {'*': [sandbox]}")
        self.write("pillar/sandbox.sls", f"#!json\n{json.dumps(data)}".encode())

    def context(self) -> Context:
        return Node(self._load()).context(Job("sandbox"))

    def run(self, function: str, /, *args: Any, **kwargs: Any) -> Outcome:
        """Run a function as a job, and give its value with its exit status."""
        return Node(self._load()).run(Job(function, args, kwargs))

    def call(self, function: str, /, *args: Any, **kwargs: Any) -> Any:
        """Run a function and give its value. Its errors are raised."""
        return Node(self._load()).context(Job(function, args, kwargs)).call(function, *args, **kwargs)

    def apply(self, sls: str, /, **kwargs: Any) -> dict[str, dict[str, Any]]:
        """Apply SLS text, and give the results by state ID in the order they ran."""
        self.write("states/sandbox.sls", sls)
        return _by_id(self.call("state.apply", "sandbox", **kwargs))

    def state(self, function: str, name: str | Path, /, **kwargs: Any) -> dict[str, Any]:
        """Apply one state, and give its result. `test=True` makes it a dry run."""
        [result] = _by_id(self.call("state.single", function, str(name), **kwargs)).values()
        return result

    def _load(self) -> Config:
        return load_config("minion", str(self.config_dir))


class StateTree:
    """Folders of states and pillar, to compile with nothing run or applied. `settings` are a minion's."""

    def __init__(self, file_roots: _Folders, pillar_roots: _Folders = (), **settings: Any) -> None:
        roots = {"file_roots": {"base": _folders(file_roots)}, "pillar_roots": {"base": _folders(pillar_roots)}}
        self._settings = {"file_client": "local", "enable_fqdns_grains": False} | roots | settings

    def compile(
        self,
        *sls: str,
        id: str | None = None,
        grains: Mapping[str, Any] | None = None,
        pillar: Mapping[str, Any] | None = None,
        allow_gaps: bool = False,
    ) -> Compiled:
        """The `states`, `files` and `pillar` that SLS files, or with none the highstate, give one minion.

        `grains` are laid over this machine's, and `pillar` over the tree's. Any fault is raised as a `NatronError`.
        So is a template's call that would have to be run, unless `allow_gaps` has it listed in `gaps`.
        """
        from natron.review.treetests.compiling import compile_tree

        minion = id or str((grains or {}).get("id") or self._settings.get("id") or "test")
        with tempfile.TemporaryDirectory() as folder:
            opts = self._load(folder, minion)
            all_grains = {**self._own_grains, **(grains or {}), "id": minion}
            return compile_tree(opts, sls, all_grains, pillar or {}, allow_gaps)

    @cached_property
    def _own_grains(self) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            return dict(Node(self._load(folder, "test")).context(Job("grains.items")).grains)

    def _load(self, folder: str, minion: str) -> Config:
        Path(folder, "minion").write_text(json.dumps(self._settings | {"id": minion, "root_dir": folder}, default=str))
        return load_config("minion", folder)


if "pytest" in sys.modules or TYPE_CHECKING:  # The rest of this module works without it.
    import pytest

    def pytest_addoption(parser: pytest.Parser) -> None:
        parser.addini("natron_file_roots", "The folders of SLS files", type="paths")
        parser.addini("natron_pillar_roots", "The folders of pillar files", type="paths")

    @pytest.fixture(scope="session")
    def state_tree(pytestconfig: pytest.Config) -> StateTree:
        """The tree that `natron_file_roots` and `natron_pillar_roots` name, or else the folders `salt` and `pillar`."""
        top = pytestconfig.rootpath
        states = pytestconfig.getini("natron_file_roots") or top / "salt"
        return StateTree(states, pytestconfig.getini("natron_pillar_roots") or top.glob("pillar"))

    @pytest.fixture(scope="session")
    def compile_states(state_tree: StateTree) -> Callable[..., Compiled]:
        """`state_tree.compile`."""
        return state_tree.compile


def _folders(given: _Folders) -> list[str]:
    folders = [os.path.abspath(each) for each in ([given] if isinstance(given, str | os.PathLike) else given)]
    for folder in folders:
        if not os.path.isdir(folder):
            raise NatronError(f"{folder} is not a folder", hint="Name the folder that holds the SLS files")
    return folders


def _by_id(results: Any) -> dict[str, dict[str, Any]]:
    if not isinstance(results, dict):
        raise NatronError("\n".join(map(str, results)))
    return {result["__id__"]: result for result in sorted(results.values(), key=lambda result: result["__run_num__"])}
