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
from natron.sdk import (
    AbsPath,
    Action,
    ArgumentError,
    Context,
    Irreversible,
    Missing,
    Names,
    Plan,
    ReadContext,
    Report,
    Resource,
    function,
    state,
)
from natron.sdk.onestep import one_step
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


_NOT_KEPT = Irreversible("npm keeps no copy of the packages that it replaces or removes")


@state("npm.installed", manages="npm package")
def installed(
    ctx: ReadContext,
    name: str,
    pkgs: Names | None = None,
    dir_: AbsPath | None = None,
    user: str | None = None,
    force_reinstall: bool = False,
    registry: str | None = None,
    env: Any = None,
) -> Plan:
    """Keep `name`, or else `pkgs`, installed. A version or range follows `@`.

    Example:
        typescript@5:
          npm.installed: []
    """
    npm, specs = Npm(ctx, dir_, user, env, registry), [name] if pkgs is None else pkgs
    hide_logins(ctx, *specs)
    listed = npm.listing()
    before = {package: about["version"] for package, about in listed.items()}
    settled = f"Package(s) '{', '.join(specs)}' satisfied"
    if not (pending := [spec for spec in specs if force_reinstall or not _is_met(npm, spec, before)]):
        return Plan(settled=settled)
    subject, changes = ", ".join(pending), {"old": [], "new": pending}

    def install(ctx: Context) -> Report:
        npm.run("install", *pending).check(f"install {subject}")
        if not force_reinstall and npm.listing() == listed:
            return Report(settled)
        return Report(f"Package(s) '{subject}' successfully installed", changes)

    return Plan(
        Action(
            install, would=Report(f"NPM package(s) '{subject}' are set to be installed", changes), reversal=_NOT_KEPT
        )
    )


def _is_met(npm: Npm, spec: str, have: dict[str, str]) -> bool:
    """False also for a path or URL, where only an install can tell."""
    name, version = split_spec(spec)
    if name is None or name not in have:
        return False
    if version in ("", have[name]):
        return True
    if re.match(r"[\d^~<>=*]|v\d", version):
        return name in npm.listing(spec)
    return bool(re.fullmatch(r"[\w.-]+", version)) and npm.tagged(spec) == have[name]


@state("npm.removed", manages="npm package")
def removed(ctx: ReadContext, name: str, dir_: AbsPath | None = None, user: str | None = None) -> Plan:
    """Keep a package out."""
    package = split_spec(name)[0] or name
    gone = not ctx.host.shell.which("npm") or (dir_ and not ctx.files.kind(dir_))
    if gone or package not in Npm(ctx, dir_, user).versions():
        return Plan(settled=f"Package '{name}' is not installed")
    return one_step(
        lambda ctx: Npm(ctx, dir_, user).run("uninstall", package).check(f"remove {name}"),
        f"Package '{name}' is set to be removed",
        f"Package '{name}' was successfully removed",
        {name: "Removed"},
        _NOT_KEPT,
    )


@state("npm.bootstrap", manages=Resource("path", role="needs", drift="never"))
def bootstrap(
    ctx: ReadContext,
    name: AbsPath,
    user: str | None = None,
    silent: bool = True,  # Only quietens npm.
) -> Plan:
    """Keep what the project in the folder `name` depends on installed."""
    npm = Npm(ctx, name, user)
    if npm.run("ls", options=("--all",)).ok:
        return Plan(settled="Directory is already bootstrapped")

    def install(ctx: Context) -> Report:
        before = npm.listing(depth=100)
        npm.run("install").check(f"bootstrap {name}")
        if npm.listing(depth=100) == before:
            return Report("Directory is already bootstrapped")
        return Report("Directory was successfully bootstrapped", {name: "Bootstrapped"})

    return Plan(Action(install, would=Report(f"{name} is set to be bootstrapped"), reversal=_NOT_KEPT))
