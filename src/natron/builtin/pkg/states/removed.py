"""Keeping packages off the system."""

from __future__ import annotations

from typing import Any

from natron.builtin.pkg.install import foreseen, with_side_effects
from natron.builtin.pkg.providers import packages
from natron.builtin.pkg.providers.manager import Installed
from natron.builtin.pkg.targets import matching, parse_options, parse_wanted
from natron.builtin.pkg.versions import Constraint
from natron.sdk import Action, Context, Footprint, Irreversible, Plan, ReadContext, Report, Reversal, state
from natron.sdk.places import Place, in_its_place


@state("pkg.removed", manages=in_its_place("package"))
def removed(
    ctx: ReadContext,
    name: str,
    version: str | None = None,
    pkgs: Any = None,
    *,
    ignore_epoch: bool | None = None,
    place: Place,
    **options: Any,
) -> Plan:
    """Keep packages uninstalled. Names may be globs. With a `version`, only that version is removed.

    Packages that depend on them go too, and a dry run lists those.
    """
    return _plan(ctx, place, name, version, pkgs, ignore_epoch, options, purge=False)


@state("pkg.purged", manages=in_its_place("package"))
def purged(
    ctx: ReadContext,
    name: str,
    version: str | None = None,
    pkgs: Any = None,
    *,
    ignore_epoch: bool | None = None,
    place: Place,
    **options: Any,
) -> Plan:
    """As `pkg.removed`, and their config files go too."""
    return _plan(ctx, place, name, version, pkgs, ignore_epoch, options, purge=True)


def _plan(
    ctx: ReadContext,
    place: Place,
    name: str,
    version: Any,
    pkgs: Any,
    ignore_epoch: bool | None,
    options: Any,
    purge: bool,
) -> Plan:
    manager = packages(ctx, place)
    how = parse_options(ctx, manager, options)
    present, coming = manager.removable(purge), foreseen(ctx, place)
    if coming:
        present = {each: versions for each, versions in present.items() if purge or each not in coming}
        present |= {each: [new] for each, new in coming.items() if new}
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
        changes, failure = manager.take_away(words, how, purge)
        if failure:
            return Report(str(failure), changes, False)
        left = manager.removable(purge)
        if stuck := [package for package, versions in doomed.items() if set(versions) & set(left.get(package, ()))]:
            return Report(f"{manager.tool} reported success, but did not remove: {', '.join(stuck)}", changes, False)
        return Report(f"All targeted packages were {verb}.", changes)

    listed = ", ".join(doomed)
    expected = {package: {"old": ",".join(versions), "new": verb} for package, versions in doomed.items()}
    real = [word for word in words if word not in coming or word in manager.installed()]
    others = {
        package: ""
        for package in (manager.removals(real, purge) if real else ())
        if package in present and package not in doomed
    }
    gone = doomed | {package: present[package] for package in others}
    again = {"pkgs": [{package: versions[-1]} for package, versions in gone.items()]}
    undo = Reversal(f"Install {', '.join(gone)} again", "pkg.install", kwargs=again)
    return Plan(
        Action(
            remove,
            would=with_side_effects(
                manager, Report(f"The following packages will be {verb}: {listed}.", expected), others
            ),
            footprint=Footprint(writes=[place.thing("package", package) for package in gone]),
            reversal=Irreversible("the packages' config files and data are gone") if purge else place.aimed(undo),
        )
    )
