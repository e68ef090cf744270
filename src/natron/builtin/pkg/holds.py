"""Holding packages at their version."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from natron.builtin.pkg.providers import PackageManager
from natron.sdk import Action, Change, CommandError, Context, Footprint, Report, Reversal


def hold_changes(held: bool) -> dict[str, str]:
    return {"old": "install", "new": "hold"} if held else {"old": "hold", "new": "install"}


def set_holds(manager: PackageManager, names: Sequence[str], held: bool) -> dict[str, dict[str, Any]]:
    pending = [manager.check_name(name) for name in names if (name in manager.held()) != held]
    if pending:
        manager.set_held(pending, held)
    if stuck := [name for name in pending if (name in manager.held()) != held]:
        raise CommandError(f"{manager.tool} did not {'hold' if held else 'release'} {', '.join(stuck)}")
    changed = "is now being held" if held else "is no longer being held"
    unchanged = "is already set to be held" if held else "is already set not to be held"
    return {
        name: {
            "name": name,
            "changes": hold_changes(held) if name in pending else {},
            "result": True,
            "comment": f"Package {name} {changed if name in pending else unchanged}.",
        }
        for name in names
    }


def holding(
    manager: PackageManager, names: Sequence[str], held: bool, would: Report, done: Report | None = None
) -> Change:
    """Without `done`, it reports as `pkg.hold` does."""

    def move(ctx: Context) -> Report:
        outcomes = set_holds(manager, names, held)
        return done or Report("\n".join(outcome["comment"] for outcome in outcomes.values()), outcomes)

    verb = "unhold" if held else "hold"
    undo = Reversal(f"{verb.title()} {', '.join(names)}", f"pkg.{verb}", kwargs={"pkgs": list(names)})
    return Action(
        move,
        would=would,
        footprint=Footprint(writes=[manager.place.thing("package", name) for name in names]),
        reversal=manager.place.aimed(undo),
    )
