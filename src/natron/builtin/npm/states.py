"""Node.js packages: those of the project in `dir`, or else the global ones."""

from __future__ import annotations

import re
from typing import Any

from natron.builtin.npm.functions import Npm, split_spec
from natron.sdk import AbsPath, Action, Context, Irreversible, Names, Plan, ReadContext, Report, Resource, state
from natron.sdk.onestep import one_step
from natron.sdk.url_logins import hide_logins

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
