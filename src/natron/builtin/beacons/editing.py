"""What the functions and states that change beacons share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from natron.builtin.beacons.settings import BeaconTable, parse_beacon
from natron.errors import NatronError, RefusedError, UnknownFunctionError
from natron.schedule.book import Edits, named
from natron.sdk import Context
from natron.wire.control import ReloadBeacons


def commit(ctx: Context, table: BeaconTable, change: Callable[[Edits], object]) -> None:
    table.book.edit(change)
    if ctx.control:
        ctx.control.ask(ReloadBeacons())


def why_invalid(ctx: Context, name: str, config: Any, verb: str) -> str | None:
    from natron.builtin.beacons.watching import check

    try:
        check(ctx, parse_beacon(name, config))
    except (UnknownFunctionError, RefusedError) as error:
        return f'Beacon "{name}" is not available.\n{error}'
    except NatronError as error:
        return f"Beacon {name} configuration invalid, not {verb}.\n{error}"
    return None


def why_fixed(table: BeaconTable, name: str) -> str | None:
    if name in table.entries and table.entries[name].origin == "pillar":
        return f"Beacon {name} is set in the pillar. Change it there, or use beacons.disable_beacon."
    return None


def difference(old: Any, new: Any) -> dict[str, str]:
    import difflib

    lines = ([f"{key}:{value}\n" for key, value in named(config).items()] for config in (old, new))
    return {"diff": "".join(difflib.unified_diff(next(lines), next(lines)))}
