"""A masterless minion for testing plugins and state trees. The names here are public."""

from __future__ import annotations

import json
import textwrap
from pathlib import Path
from typing import Any

from natron.config import Config
from natron.config.load import load_config
from natron.errors import NatronError
from natron.node.node import Node, Outcome
from natron.sdk.context import Context, Job

__all__ = ["Sandbox"]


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


def _by_id(results: Any) -> dict[str, dict[str, Any]]:
    if not isinstance(results, dict):
        raise NatronError("\n".join(map(str, results)))
    return {result["__id__"]: result for result in sorted(results.values(), key=lambda result: result["__run_num__"])}
