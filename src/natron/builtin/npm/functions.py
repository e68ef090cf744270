"""Node.js packages: those of the project in `dir`, or else the global ones."""

from __future__ import annotations

import base64
import glob
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import unquote_to_bytes

from natron.host.shell import Done
from natron.sdk import AbsPath, ArgumentError, Context, Missing, Names, ReadContext, function
from natron.sdk.url_logins import hide_logins

_QUIET = {"npm_config_update_notifier": "false", "npm_config_fund": "false", "npm_config_audit": "false"}
_LOGIN = re.compile(r"(https?://)([^/@\s]+)@(?=([^/\s]+))")


def split_spec(spec: str) -> tuple[str | None, str]:
    """A package's name and the version asked of it. A path or URL gives no name."""
    match = re.fullmatch(r"((?:@[\w.~-]+/)?\w[\w.~-]*)(?:@(.*))?", spec)
    return (match[1], match[2] or "") if match and not match[1].endswith(".tgz") else (None, "")


def _logins(specs: Sequence[str], env: Mapping[str, str]) -> dict[str, str]:
    """The variables that give npm, and the git that it runs, the login in each URL, for that host alone."""
    variables: dict[str, str] = {}
    first = int(env.get("GIT_CONFIG_COUNT") or 0)
    logins = {(scheme, host): login for spec in specs for scheme, login, host in _LOGIN.findall(spec)}
    for number, ((scheme, host), login) in enumerate(logins.items(), first):
        basic = base64.b64encode(unquote_to_bytes(login if ":" in login else f"{login}:")).decode()
        variables |= {
            f"npm_config_//{host}/:_auth": basic,
            "GIT_CONFIG_COUNT": str(number + 1),
            f"GIT_CONFIG_KEY_{number}": f"http.{scheme}{host}/.extraHeader",
            f"GIT_CONFIG_VALUE_{number}": f"Authorization: Basic {basic}",
        }
    return variables


class Npm:
    """`env` is a mapping, or a list of them."""

    def __init__(
        self, ctx: ReadContext, folder: str | None, user: str | None, env: Any = None, registry: str | None = None
    ) -> None:
        parts = env if isinstance(env, list) else [env or {}]
        if not all(isinstance(part, Mapping) for part in parts):
            raise ArgumentError("'env' must be a mapping of names to values, or a list of such mappings")
        if folder and ctx.files.kind(folder) != "dir":
            raise Missing(f"The directory {folder} does not exist")
        self._ctx, self._folder, self._user = ctx, folder, user
        self._env = _QUIET | {str(key): str(value) for part in parts for key, value in part.items()}
        self._env |= {"npm_config_registry": registry} if registry else {}

    def run(self, command: str, *specs: str, options: tuple[str, ...] = ()) -> Done:
        hide_logins(self._ctx, *specs, self._env.get("npm_config_registry"))
        # Without a prefix, npm would take a project further up for this one.
        place = f"--prefix={self._folder}" if self._folder else "--global"
        argv = ["npm", command, place, "--logs-max=0", *options, "--", *(_LOGIN.sub(r"\1", spec) for spec in specs)]
        logins = _logins(specs, {**self._ctx.host.shell.env, **self._env})
        return self._ctx.query(argv, user=self._user, cwd=self._folder or "/", env=self._env | logins)

    def listing(self, *specs: str, depth: int = 0) -> dict[str, Any]:
        """The installed packages, or those that meet `specs`."""
        if self._folder and not glob.glob("node_modules/*", root_dir=self._folder):
            return {}  # npm takes half a second to say so.
        done = self.run("ls", *specs, options=("--json", f"--depth={depth}"))
        try:
            tree = json.loads(done.stdout)  # It fails, with the answer, when nothing matches or a package is missing.
        except ValueError:
            tree = {"error": {}}
        if "error" in tree and tree["error"].get("code") not in ("ELSPROBLEMS", "ENOENT"):
            done.check("list npm packages")
        return {name: about for name, about in tree.get("dependencies", {}).items() if "version" in about}

    def tagged(self, spec: str) -> str:
        """The version that the registry gives a tag, as in `typescript@latest`; empty if it does not say."""
        return self.run("view", spec, "version").stdout.strip()

    def versions(self) -> dict[str, str]:
        return {name: about["version"] for name, about in self.listing().items()}


@function("npm.install")
def install(
    ctx: Context,
    pkg: str | None = None,
    pkgs: Names | None = None,
    dir_: AbsPath | None = None,
    runas: str | None = None,
    registry: str | None = None,
    env: Any = None,
    dry_run: bool = False,
    silent: bool = True,  # Only quietens npm.
) -> Any:
    """Install packages or, with none named, what the project in `dir` depends on. Gives npm's own summary.

    Example: natron call npm.install typescript@5
    """
    if not (specs := [pkg] if pkg else pkgs or []) and not dir_:
        raise ArgumentError("Name a package, or a project in 'dir'")
    options = ("--json", *["--dry-run"] * dry_run)
    output = Npm(ctx, dir_, runas, env, registry).run("install", *specs, options=options).check().stdout
    try:
        return json.loads(output)
    except ValueError:  # A package's scripts have written there too.
        return output.strip()


@function("npm.uninstall")
def uninstall(ctx: Context, pkg: str, dir_: AbsPath | None = None, runas: str | None = None, env: Any = None) -> bool:
    """Remove a package."""
    return Npm(ctx, dir_, runas, env).run("uninstall", pkg).check(f"remove {pkg}").ok


@function("npm.list")
def list_packages(
    ctx: Context,
    pkg: str | None = None,
    dir_: AbsPath | None = None,
    runas: str | None = None,
    env: Any = None,
    depth: int = 0,
) -> dict[str, Any]:
    """The installed packages, each with its `version`."""
    return Npm(ctx, dir_, runas, env).listing(*[pkg] if pkg else [], depth=depth)


@function("npm.cache_path")
def cache_path(ctx: Context, runas: str | None = None, env: Any = None) -> str:
    """The folder of npm's cache."""
    return Npm(ctx, None, runas, env).run("config", "get", "cache").check().stdout.strip()


@function("npm.cache_clean")
def cache_clean(
    ctx: Context, path: str | None = None, runas: str | None = None, env: Any = None, force: bool = False
) -> bool:
    """Empty npm's cache, which npm does only with `force`."""
    return (
        Npm(ctx, None, runas, env)
        .run("cache", "clean", *[path] if path else [], options=("--force",) * force)
        .check()
        .ok
    )
