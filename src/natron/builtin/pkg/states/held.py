"""Keeping packages at their version."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from natron.builtin.pkg.holds import hold_changes, holding
from natron.builtin.pkg.install import is_met
from natron.builtin.pkg.providers import PackageManager, packages
from natron.builtin.pkg.targets import parse_wanted
from natron.sdk import Change, Missing, Plan, ReadContext, Report, state
from natron.sdk.places import Place, in_its_place


@state("pkg.held", manages=in_its_place("package hold"))
def held(
    ctx: ReadContext, name: str, version: str | None = None, pkgs: Any = None, replace: bool = False, *, place: Place
) -> Plan:
    """Keep installed packages at their version. With `replace`, every other hold is released."""
    manager = packages(ctx, place)
    wanted, have = parse_wanted(manager, name, pkgs, version), manager.held()
    for package, want in wanted.items():
        if want and not is_met(manager, package, want, None):
            raise Missing(f"{package} {want} is not installed", hint="Use pkg.installed with hold: True")
    adding = [package for package in wanted if package not in have]
    releasing = sorted(have - wanted.keys()) if replace else []
    return Plan(*_change(manager, adding, True), *_change(manager, releasing, False), settled="No changes made")


@state("pkg.unheld", manages=in_its_place("package hold"))
def unheld(
    ctx: ReadContext,
    name: str,
    version: str | None = None,  # A hold is on a name, not a version.
    pkgs: Any = None,
    all: bool = False,
    *,
    place: Place,
) -> Plan:
    """Keep packages free to change; with `all`, every package."""
    manager = packages(ctx, place)
    names = manager.held() if all else manager.held() & parse_wanted(manager, name, pkgs).keys()
    return Plan(*_change(manager, sorted(names), False), settled="No changes made")


def _change(manager: PackageManager, names: Sequence[str], hold: bool) -> list[Change]:
    would = "\n".join(f"The following package would be {'held' if hold else 'unheld'}: {name}" for name in names)
    return [holding(manager, names, hold, Report(would, {name: hold_changes(hold) for name in names}))] if names else []
