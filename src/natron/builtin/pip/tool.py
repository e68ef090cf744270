"""Finds and runs the pip of one Python environment."""

from __future__ import annotations

import importlib.util
import json
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from packaging.utils import canonicalize_name

from natron.host.shell import Done
from natron.sdk import ArgumentError, Missing, ReadContext
from natron.sdk.groups import argument_group

_LIST = """
import sys
del sys.path[0]
import importlib.metadata, json
found = [*importlib.metadata.distributions(path=sys.argv[1:] or sys.path)][::-1]
rows = [(each.metadata, json.loads(each.read_text("direct_url.json") or "{}")) for each in found]
print(json.dumps([{"name": about["Name"], "version": about["Version"], **url} for about, url in rows if about["Name"]]))
"""
"""Lists packages as pip does, in a fraction of the time. The one that an import would find comes last."""


class Installed(NamedTuple):
    name: str
    version: str
    origin: str | None = None
    """The URL that it came from, as `git+URL@REVISION` for a repository. Empty for an index, None if unknown."""

    def __str__(self) -> str:
        return f"{self.name}=={self.version}"


class Pip:
    """Without `bin_env`, this is the pip of Natron's own interpreter or, if that has none, the system's."""

    def __init__(
        self,
        ctx: ReadContext,
        bin_env: str | None,
        user: str | None = None,
        cwd: str | None = None,
        env_vars: Any = None,
    ) -> None:
        if not isinstance(env_vars or {}, Mapping):
            raise ArgumentError("'env_vars' must be a mapping of names to values")
        self.ctx = ctx
        self.user = user
        self.cwd = cwd
        # Never the minion's own folder, where `python -m pip` would import whatever lies there.
        self._folder = cwd or ctx.host.shell.cwd or "/"
        self._bin_env = bin_env
        self._env = {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_INPUT": "1"}
        self._env |= {str(key): str(value) for key, value in (env_vars or {}).items()}

    def _command(self) -> list[str]:
        if not (where := self._bin_env):
            return [sys.executable, "-m", "pip"] if importlib.util.find_spec("pip") else ["pip3"]
        if os.path.isdir(where):
            inside = (os.path.join(where, part) for part in ("bin/python", "python", "bin/pip", "pip"))
            if not (where := next(filter(os.path.isfile, inside), None)):
                raise Missing(f"Could not find a pip or a python in {self._bin_env}")
        return [where, "-m", "pip"] if os.path.basename(where).startswith(("python", "pypy")) else [where]

    def run(self, arguments: Sequence[str], env: Mapping[str, str] | None = None) -> Done:
        return self.ctx.query(
            [*self._command(), *arguments], user=self.user, cwd=self._folder, env={**self._env, **(env or {})}
        )

    def listing(self, *options: str) -> list[dict[str, str]]:
        done = self.run(["list", "--format=json", *options], {"PYTHONDONTWRITEBYTECODE": "1"})
        return json.loads(done.check("list Python packages").stdout.splitlines()[0])

    def installed(self, target: str | None = None) -> dict[str, Installed]:
        """By canonical name. `target` is a folder to look in, in place of the environment."""
        found = self._ask_interpreter(target)
        if found is None:
            listed = self.listing(*[f"--path={target}"] if target else [])
            return {canonicalize_name(each["name"]): Installed(each["name"], each["version"]) for each in listed}
        return {
            canonicalize_name(each["name"]): Installed(each["name"], each["version"], _origin(each)) for each in found
        }

    def outdated(self) -> list[str]:
        return [each["name"] for each in self.listing("--outdated")]

    def upgrade(self, names: Sequence[str]) -> dict[str, dict[str, str]]:
        """Gives the old and new version of each package that moved."""
        if not names:
            return {}
        before = self.installed()
        self.run(["install", "--upgrade", *names]).check("upgrade Python packages")
        return {
            new.name: {"old": before[key].version if key in before else "", "new": new.version}
            for key, new in self.installed().items()
            if before.get(key) != new
        }

    def _ask_interpreter(self, target: str | None) -> list[dict[str, Any]] | None:
        """None if only a pip is known, or its Python is older than 3.8."""
        program, *as_module = self._command()
        argv = [program, "-Bc", _LIST, *([target] if target else [])]
        done = self.ctx.query(argv, user=self.user, cwd=self._folder, env=self._env) if as_module else None
        return json.loads(done.stdout.splitlines()[-1]) if done and done.ok else None


@argument_group
class NamedPip(Pip):
    """The pip that a plugin's arguments name."""

    def __init__(self, ctx: ReadContext, bin_env: str | None = None, user: str | None = None, cwd: str | None = None):
        super().__init__(ctx, bin_env, user, cwd)


def _origin(record: Mapping[str, Any]) -> str:
    """Read a package's direct_url.json."""
    if not (vcs := record.get("vcs_info")):
        return record.get("url", "")
    return "@".join(filter(None, [f"{vcs['vcs']}+{record['url']}", vcs.get("requested_revision")]))
