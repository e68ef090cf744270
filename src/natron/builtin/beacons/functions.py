"""A minion's beacons. Changes are kept in its state folder at once, and outlast a restart."""

from __future__ import annotations

from typing import Any

from natron.builtin.beacons.editing import commit, difference, why_fixed, why_invalid
from natron.builtin.beacons.settings import BeaconTable
from natron.data.yamlio import dump_yaml
from natron.schedule.book import Edits
from natron.sdk import Context, function
from natron.wire.control import GetBeaconFaults

Answer = dict[str, Any]
_WORDS = {True: "enabled", False: "disabled"}


@function("beacons.list", read_only=True)
def list_(ctx: Context, return_yaml: bool = True, include_pillar: bool = True, include_opts: bool = True) -> Any:
    """The beacons with their settings.

    Example: natron exec '*' beacons.list
    """
    table = BeaconTable.of(ctx)
    table.book.read()  # A list without the saved beacons must not pass for the whole.
    listed = {
        name: given
        for name, (given, origin) in table.entries.items()
        if (include_pillar if origin == "pillar" else include_opts)
    }
    return _shown(listed | ({} if table.enabled else {"enabled": False}), return_yaml)


@function("beacons.list_available", read_only=True)
def list_available(ctx: Context, return_yaml: bool = True) -> Any:
    """The beacon modules that this minion has, built in or synced."""
    names = [name.removesuffix(".beacon") for name in ctx.catalog.names("beacons") if name.endswith(".beacon")]
    return _shown(names, return_yaml)


@function("beacons.status", read_only=True)
def status(ctx: Context) -> dict[str, Any]:
    """Whether each beacon is running, or why not. If one is at fault, the job fails."""
    table = BeaconTable.of(ctx)
    polled = ctx.control.ask(GetBeaconFaults()) if ctx.control else {}
    active = {each.name for each in table.active()}
    states: dict[str, Any] = {
        name: "disabled" if name not in active else "not started" if name not in polled else polled[name] or "running"
        for name in table.beacons
    }
    ctx.retcode = int(bool(table.faults or any(polled.values())))
    return states | ({"_errors": table.faults} if table.faults else {})


@function("beacons.add")
def add(ctx: Context, name: str, beacon_data: Any, test: bool = False) -> Answer:
    """Add a beacon, once its module has checked the settings.

    Example: natron exec '*' beacons.add diskusage '[{/: 90%}, {interval: 60}]'
    """
    table = BeaconTable.of(ctx)
    if name in table.entries:
        return _answer(f"Beacon {name} is already configured.")
    if reason := why_invalid(ctx, name, beacon_data, "adding"):
        return _answer(reason, False)
    if test:
        return _answer(f"Beacon: {name} would be added.")
    commit(ctx, table, lambda edits: edits.put(name, beacon_data))
    return _answer(f"Added beacon: {name}.")


@function("beacons.modify")
def modify(ctx: Context, name: str, beacon_data: Any, test: bool = False) -> Answer:
    """Replace a beacon's settings."""
    table = BeaconTable.of(ctx)
    if name not in table.entries:
        return _answer(f"Beacon {name} is not configured.", False)
    if (old := table.entries[name].given) == beacon_data:
        return _answer(f"Job {name} in correct state")
    if reason := why_fixed(table, name) or why_invalid(ctx, name, beacon_data, "modifying"):
        return _answer(reason, False)
    if test:
        return _answer(f"Beacon: {name} would be modified.")
    commit(ctx, table, lambda edits: edits.put(name, beacon_data))
    return _answer(f"Modified beacon: {name}.") | {"changes": difference(old, beacon_data)}


@function("beacons.delete")
def delete(ctx: Context, name: str, test: bool = False) -> Answer:
    """Remove a beacon. One from the config stays removed until its entry there changes."""
    table = BeaconTable.of(ctx)
    if reason := why_fixed(table, name):
        return _answer(reason, False)
    if test:
        return _answer(f"Beacon: {name} would be deleted.")
    commit(ctx, table, lambda edits: edits.delete(name, table.configured))
    return _answer(f"Deleted beacon: {name}.")


@function("beacons.save")
def save(
    ctx: Context,
    test: bool = False,  # There is nothing to write.
) -> Answer:
    """Nothing is left to do, since every change is saved as it is made."""
    return _answer(f"Beacons saved to {BeaconTable.of(ctx).book.path}.")


@function("beacons.reset")
def reset(ctx: Context, test: bool = False) -> Answer:
    """Drop every run-time change, which leaves the beacons of the config and the pillar."""
    if test:
        return _answer("Beacons would be reset.")
    commit(ctx, BeaconTable.of(ctx), Edits.clear)
    return _answer("Beacon configuration reset.")


@function("beacons.enable")
def enable(ctx: Context, test: bool = False) -> Answer:
    """Let the beacons run again."""
    return _switch_all(ctx, True, test)


@function("beacons.disable")
def disable(ctx: Context, test: bool = False) -> Answer:
    """Stop every beacon until `beacons.enable`."""
    return _switch_all(ctx, False, test)


@function("beacons.enable_beacon")
def enable_beacon(ctx: Context, name: str, test: bool = False) -> Answer:
    """Let one beacon run again."""
    return _switch(ctx, name, True, test)


@function("beacons.disable_beacon")
def disable_beacon(ctx: Context, name: str, test: bool = False) -> Answer:
    """Stop one beacon, even the pillar's, until `beacons.enable_beacon`."""
    return _switch(ctx, name, False, test)


def _switch_all(ctx: Context, enabled: bool, test: bool) -> Answer:
    if test:
        return _answer(f"Beacons would be {_WORDS[enabled]}.")
    commit(ctx, BeaconTable.of(ctx), lambda edits: setattr(edits, "enabled", enabled))
    return _answer(f"{_WORDS[enabled].title()} beacons on minion.")


def _switch(ctx: Context, name: str, enabled: bool, test: bool) -> Answer:
    table = BeaconTable.of(ctx)
    if name not in table.entries:
        return _answer(f"Beacon {name} is not currently configured.", False)
    if test:
        return _answer(f"Beacon {name} would be {_WORDS[enabled]}.")
    commit(ctx, table, lambda edits: edits.amend(name, enabled=enabled))
    return _answer(f"{_WORDS[enabled].title()} beacon {name} on minion.")


def _answer(comment: str, result: bool = True) -> Answer:
    return {"comment": comment, "result": result}


def _shown(value: Any, as_yaml: bool) -> Any:
    return dump_yaml({"beacons": value}, default_flow_style=False) if as_yaml else value
