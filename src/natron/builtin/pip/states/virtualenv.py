"""Python virtual environments."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any

from natron.builtin.pip.functions.virtualenv import create, interpreter, own_parts
from natron.builtin.pip.request import NOT_KEPT, Request
from natron.builtin.pip.requirements import Specs
from natron.builtin.pip.tool import Pip
from natron.sdk import AbsPath, Action, Change, Context, Irreversible, Names, Plan, ReadContext, Report, Resource, state


def _environment(ctx: ReadContext, given: Mapping[str, Any]) -> Iterator[Resource]:
    """With `upgrade` it follows an index, and a new release is no drift."""
    follows = given.get("upgrade") or given.get("pip_upgrade")
    yield Resource("path", str(given["name"]), "fills", drift="never" if follows else "plan")


@state("virtualenv.managed", "virtualenv.manage", manages=_environment)
def managed(
    ctx: ReadContext,
    name: AbsPath,
    venv_bin: str | None = None,
    *,
    virtualenv_bin: str | None = None,
    requirements: Names | None = None,
    system_site_packages: bool = False,
    clear: bool = False,
    python: str | None = None,
    extra_search_dir: Names | None = None,
    prompt: str | None = None,
    user: str | None = None,
    cwd: str | None = None,
    env_vars: Any = None,
    pip_pkgs: Specs | None = None,
    distribute: bool = False,  # virtualenv has dropped this option.
    never_download: bool = False,  # virtualenv does not download by default.
    **options: Any,
) -> Plan:
    """Keep an environment that holds `pip_pkgs` and what the `requirements` files list. `clear` remakes it each time.

    Options are those of `pip.installed`, with or without `pip_` before their names.

    Example:
        /srv/app/venv:
          virtualenv.managed:
            - requirements: salt://app/requirements.txt
            - user: deploy
    """
    options = {key.removeprefix("pip_"): value for key, value in options.items()}
    request = Request(Pip(ctx, name, user, cwd, env_vars), pip_pkgs or (), requirements or (), options)
    has_packages = bool(request.specs or request.files.specs or request.editable)
    exists = os.path.exists(interpreter(name))

    def make(ctx: Context) -> Report:
        how: dict[str, Any] = {"python": python, "extra_search_dir": extra_search_dir, "prompt": prompt, "user": user}
        create(ctx, name, venv_bin or virtualenv_bin, system_site_packages, clear=clear, **how)
        version = ctx.query([interpreter(name), "-V"], user=user, merge_stderr=True).stdout.strip()
        return Report("Cleared existing virtualenv" if exists else "Created new virtualenv", {"new": version})

    def fill(ctx: Context) -> Report:
        before = {*map(str, request.installed().values())}
        request.run("install").check(f"install packages in {name}")
        if (after := {*map(str, request.installed().values())}) == before:
            return Report("Its packages are as declared")
        return Report("", {"packages": {"new": sorted(after - before) or "", "old": sorted(before - after) or ""}})

    changes: list[Change] = []
    if clear or not exists:
        would = Report(f"Virtualenv {name} is set to be created")
        if doomed := own_parts(name) if clear else []:
            would = Report(f"Virtualenv {name} is set to be cleared", {"removed": doomed})
        stays = Irreversible("the old environment is not kept" if doomed else "the new environment stays")
        changes.append(Action(make, would=would, reversal=stays))
    if has_packages and (changes or request.unmet(request.installed())):
        changes.append(Action(fill, would=Report(f"Packages are set to be installed in {name}"), reversal=NOT_KEPT))
    return Plan(*changes, settled="virtualenv exists", settled_in_test=f"Virtualenv {name} is already created")
