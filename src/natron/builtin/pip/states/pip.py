"""Python packages. `bin_env` is a virtualenv, or the path of a pip or a python."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from packaging.utils import canonicalize_name

from natron.builtin.pip.request import KEYWORDS, NOT_KEPT, Request
from natron.builtin.pip.requirements import Specs, parse
from natron.builtin.pip.tool import NamedPip, Pip
from natron.sdk import Action, CommandError, Context, Names, Plan, ReadContext, Report, Resource, state

_SETTLED = "All specified packages are already installed"


def _packages(ctx: ReadContext, given: Mapping[str, Any]) -> Iterator[Resource]:
    """With `upgrade` it follows an index, and a new release is no drift."""
    yield Resource("Python package", str(given["name"]), drift="never" if given.get("upgrade") else "plan")


@state("pip.installed", manages=_packages)
def installed(
    ctx: ReadContext,
    name: str,
    pkgs: Specs | None = None,
    *,
    requirements: Names | None = None,
    bin_env: str | None = None,
    pip_bin: str | None = None,
    user: str | None = None,
    cwd: str | None = None,
    env_vars: Any = None,
    **options: Annotated[Any, KEYWORDS],
) -> Plan:
    """Keep `name`, or else `pkgs` and what the `requirements` files list, installed. Versions are written as for pip.

    Options: `upgrade`, `force_reinstall`, `ignore_installed`, `no_deps`, `pre_releases`, `editable`, `target`,
    `index_url`, `extra_index_url`, `find_links`, `no_index`, `proxy`, `cert`, `trusted_host`, `timeout`, `no_binary`,
    `no_cache_dir`, `cache_dir`, `exists_action`, `log`, `source` and `extra_args`.

    Example:
        flask >= 3, < 4:
          pip.installed:
            - bin_env: /srv/app/venv
    """
    specs = pkgs if pkgs is not None else [] if requirements or options.get("editable") else [name]
    request = Request(Pip(ctx, bin_env or pip_bin, user, cwd, env_vars), specs, requirements or (), options)
    if not (specs or requirements or request.editable):
        return Plan(settled="No packages to install provided")
    before = request.installed()
    if not (pending := request.unmet(before)):
        return Plan(settled=_SETTLED)

    def install(ctx: Context) -> Report:
        done = request.run("install")
        forced = {
            canonicalize_name(each.name) for each in map(parse, pending) if each and request.has("force_reinstall")
        }
        changes: dict[str, Any] = {
            str(new): "Installed" for key, new in request.installed().items() if before.get(key) != new or key in forced
        }
        changes |= {"requirements": True} if changes and requirements else {}
        try:
            done.check(f"install {', '.join([*specs, *request.editable, *request.requirements])}")
        except CommandError as error:
            return Report(str(error), changes, result=False)
        return Report("All packages were successfully installed" if changes else _SETTLED, changes)

    would = "\n".join(f"Python package {spec} is set to be installed" for spec in pending)
    return Plan(Action(install, would=Report(would), reversal=NOT_KEPT))


@state("pip.removed", manages="Python package")
def removed(
    ctx: ReadContext,
    name: str,
    requirements: Names | None = None,
    bin_env: str | None = None,
    *,
    user: str | None = None,
    cwd: str | None = None,
    **options: Any,
) -> Plan:
    """Keep a package, and those that the `requirements` files list, out."""
    pip = Pip(ctx, bin_env, user, cwd)
    have, listed = pip.installed(), Request(pip, (), requirements or (), {}).files.specs
    keys = [canonicalize_name(each.name) for each in map(parse, [name, *listed]) if each]
    if not (found := {key: have[key] for key in keys if key in have}):
        return Plan(settled="Package is not installed.")
    request = Request(pip, [*found], (), options)

    def uninstall(ctx: Context) -> Report:
        done = request.run("uninstall", "--yes").check(f"remove {', '.join(found)}")
        left = pip.installed()
        changes = {each.name: "Removed" for key, each in found.items() if left.get(key) != each}
        if len(changes) < len(found):  # pip reports success for a package outside its environment.
            return Report(f"pip left a package in place: {done.stdout}{done.stderr}".strip(), changes, result=False)
        return Report("Package was successfully removed.", changes)

    return Plan(Action(uninstall, would=Report(f"Package {', '.join(found)} is set to be removed"), reversal=NOT_KEPT))


@state("pip.uptodate", manages=[])
def uptodate(
    ctx: ReadContext,
    name: str,
    pip: NamedPip,
    use_vt: bool = False,  # Only changes how Salt logs output.
) -> Plan:
    """Keep every package of an environment at its latest version."""
    if not (outdated := pip.outdated()):
        return Plan(settled="System is already up-to-date.")
    return Plan(
        Action(
            lambda ctx: Report("Upgrade successful.", pip.upgrade(outdated)),
            would=Report(f"These packages would be upgraded: {', '.join(outdated)}"),
            reversal=NOT_KEPT,
        )
    )
