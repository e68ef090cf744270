"""Keeping packages off the system."""

from __future__ import annotations

from typing import Any

from natron.modules.pkg.targets import matching, packages, parse_options, parse_wanted
from natron.modules.pkg.transactions import take_away
from natron.sdk import Action, Context, Footprint, Plan, ReadContext, Report, Reversal, Thing, state
from natron.system.packages import PackageManager
from natron.system.packages.manager import Installed
from natron.system.packages.versions import Constraint


@state("pkg.removed")
def removed(
    ctx: ReadContext,
    name: str,
    version: str | None = None,
    pkgs: Any = None,
    *,
    ignore_epoch: bool | None = None,
    **options: Any,
) -> Plan:
    """Keep packages uninstalled. Names may be globs. With a `version`, only that version is removed."""
    return _plan(ctx, name, version, pkgs, ignore_epoch, options, purge=False)


@state("pkg.purged")
def purged(
    ctx: ReadContext,
    name: str,
    version: str | None = None,
    pkgs: Any = None,
    *,
    ignore_epoch: bool | None = None,
    **options: Any,
) -> Plan:
    """As `pkg.removed`, and their config files go too."""
    return _plan(ctx, name, version, pkgs, ignore_epoch, options, purge=True)


def _present(manager: PackageManager, purge: bool) -> Installed:
    return manager.leftovers() | manager.installed() if purge else manager.installed()


def _plan(
    ctx: ReadContext, name: str, version: Any, pkgs: Any, ignore_epoch: bool | None, options: Any, purge: bool
) -> Plan:
    manager, how = packages(ctx), parse_options(ctx, options)
    present = _present(manager, purge)
    doomed: Installed = {}
    for pattern, want in parse_wanted(manager, name, pkgs, version).items():
        for package in matching(present, pattern):
            fitting = [v for v in present[package] if not want or manager.satisfies(v, Constraint(want), ignore_epoch)]
            if fitting:
                doomed[package] = fitting
    if not doomed:
        nothing = "None of the targeted packages are installed or partially installed"
        return Plan(settled=nothing if purge else "All specified packages are already absent")
    verb = "purged" if purge else "removed"
    # rpm keeps several versions of some packages, such as kernels, and the others must stay.
    words = [
        word
        for package, versions in doomed.items()
        for word in ([package] if versions == present[package] else [f"{package}-{each}" for each in versions])
    ]

    def remove(ctx: Context) -> Report:
        changes, failure = take_away(manager, words, how, purge)
        if failure:
            return Report(str(failure), changes, False)
        left = _present(manager, purge)
        if stuck := [package for package, versions in doomed.items() if set(versions) & set(left.get(package, ()))]:
            return Report(f"{manager.tool} reported success, but did not remove: {', '.join(stuck)}", changes, False)
        return Report(f"All targeted packages were {verb}.", changes)

    listed = ", ".join(doomed)
    expected = {package: {"old": ",".join(versions), "new": verb} for package, versions in doomed.items()}
    again = [{package: versions[-1]} for package, versions in doomed.items()]
    return Plan(
        Action(
            remove,
            would=Report(f"The following packages will be {verb}: {listed}.", expected),
            footprint=Footprint(writes=[Thing("package", package) for package in doomed]),
            reversal=None if purge else Reversal(f"Install {listed} again", "pkg.install", kwargs={"pkgs": again}),
        )
    )
