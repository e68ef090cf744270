"""Keeping packages at their version."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from natron.builtin.pkg.functions.transactions import hold_changes, set_holds
from natron.builtin.pkg.install import is_met
from natron.builtin.pkg.providers import PackageManager
from natron.builtin.pkg.targets import packages, parse_wanted
from natron.sdk import Action, Change, Context, Footprint, Missing, Plan, ReadContext, Report, Reversal, Thing, state


@state("pkg.held", manages="package hold")
def held(ctx: ReadContext, name: str, version: str | None = None, pkgs: Any = None, replace: bool = False) -> Plan:
    """Keep installed packages at their version. With `replace`, every other hold is released."""
    manager = packages(ctx)
    wanted, have = parse_wanted(manager, name, pkgs, version), manager.held()
    for package, want in wanted.items():
        if want and not is_met(manager, package, want, None):
            raise Missing(f"{package} {want} is not installed", hint="Use pkg.installed with hold: True")
    holding = [package for package in wanted if package not in have]
    releasing = sorted(have - wanted.keys()) if replace else []
    return Plan(*_change(manager, holding, True), *_change(manager, releasing, False), settled="No changes made")


@state("pkg.unheld", manages="package hold")
def unheld(
    ctx: ReadContext,
    name: str,
    version: str | None = None,  # A hold is on a name, not a version.
    pkgs: Any = None,
    all: bool = False,
) -> Plan:
    """Keep packages free to change; with `all`, every package."""
    manager = packages(ctx)
    names = manager.held() if all else manager.held() & parse_wanted(manager, name, pkgs).keys()
    return Plan(*_change(manager, sorted(names), False), settled="No changes made")


def _change(manager: PackageManager, names: Sequence[str], hold: bool) -> list[Change]:
    def move(ctx: Context) -> Report:
        outcomes = set_holds(manager, names, hold)
        return Report("\n".join(outcome["comment"] for outcome in outcomes.values()), outcomes)

    would = "\n".join(f"The following package would be {'held' if hold else 'unheld'}: {name}" for name in names)
    undo = "unhold" if hold else "hold"
    action = Action(
        move,
        would=Report(would, {name: hold_changes(hold) for name in names}),
        footprint=Footprint(writes=[Thing("package", name) for name in names]),
        reversal=Reversal(f"{undo.title()} {', '.join(names)}", f"pkg.{undo}", kwargs={"pkgs": list(names)}),
    )
    return [action] if names else []
