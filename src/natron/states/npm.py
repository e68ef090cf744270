"""Node.js packages: those of the project in `dir`, or else the global ones."""

from __future__ import annotations

import re
from typing import Any

from natron.modules._url_logins import hide_logins
from natron.modules.npm import Npm, split_spec
from natron.sdk import AbsPath, Action, Context, Names, Plan, ReadContext, Report, state
from natron.states._onestep import one_step


@state("npm.installed")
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
    before = npm.versions()
    settled = f"Package(s) '{', '.join(specs)}' satisfied"
    if not (pending := [spec for spec in specs if force_reinstall or not _is_met(npm, spec, before)]):
        return Plan(settled=settled)
    subject, changes = ", ".join(pending), {"old": [], "new": pending}

    def install(ctx: Context) -> Report:
        npm.run("install", *pending).check(f"install {subject}")
        if not force_reinstall and npm.versions() == before:
            return Report(settled)
        return Report(f"Package(s) '{subject}' successfully installed", changes)

    return Plan(Action(install, would=Report(f"NPM package(s) '{subject}' are set to be installed", changes)))


def _is_met(npm: Npm, spec: str, have: dict[str, str]) -> bool:
    """False also where only the registry can tell, as for the tag `latest`."""
    name, version = split_spec(spec)
    if name not in have:
        return False
    return version in ("", have[name]) or (bool(re.match(r"[\d^~<>=*]|v\d", version)) and name in npm.listing(spec))


@state("npm.removed")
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
    )


@state("npm.bootstrap")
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

    return Plan(Action(install, would=Report(f"{name} is set to be bootstrapped")))
