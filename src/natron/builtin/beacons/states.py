"""A minion's beacons. Every change is saved, with or without `save`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from natron.builtin.beacons.editing import commit, difference, why_fixed, why_invalid
from natron.builtin.beacons.settings import BeaconTable, parse_beacon
from natron.schedule.book import Edits, named
from natron.sdk import CommandError, Context, Footprint, Missing, Plan, ReadContext, Reversal, Thing, state
from natron.sdk.onestep import one_step


@state("beacon.present", manages="beacon")
def present(
    ctx: ReadContext,
    name: str,
    save: bool = False,  # Beacons are always saved.
    enable: bool | None = None,
    **settings: Any,
) -> Plan:
    """Keep a beacon with these settings. Its module checks them when it is added, so an earlier state may sync it."""
    table = BeaconTable.of(ctx)
    config = [{key: value} for key, value in (settings | ({} if enable is None else {"enabled": enable})).items()]
    wanted, old = parse_beacon(name, config), table.entries[name].given if name in table.entries else None
    if name in table.beacons and {"enabled": True} | named(old) == {"enabled": True} | named(wanted.config):
        return Plan(settled=f"Job {name} in correct state")
    _refuse_if_fixed(table, name)

    def put(ctx: Context) -> None:
        if reason := why_invalid(ctx, name, config, "modifying" if name in table.entries else "adding"):
            raise CommandError(reason)
        commit(ctx, table, lambda edits: edits.put(name, config))

    if name not in table.entries:
        return _step(table, put, f"Beacon: {name} would be added.", f"Adding {name} to beacons", {name: "added"})
    return _step(
        table, put, f"Beacon: {name} would be modified.", f"Modifying {name} in beacons", difference(old, config)
    )


@state("beacon.absent", manages="beacon")
def absent(
    ctx: ReadContext,
    name: str,
    save: bool = False,  # Beacons are always saved.
) -> Plan:
    """Keep a beacon out."""
    table = BeaconTable.of(ctx)
    if name not in table.entries:
        return Plan(settled=f"{name} not configured in beacons")
    _refuse_if_fixed(table, name)
    would, done = f"Beacon: {name} would be deleted.", f"Removed {name} from beacons"
    return _edit(table, lambda edits: edits.delete(name, table.configured), would, done, {name: "removed"})


@state("beacon.enabled", manages="beacon")
def enabled(ctx: ReadContext, name: str) -> Plan:
    """Keep a beacon switched on."""
    return _switch(ctx, name, True, f"Enabled {name} from beacons")


@state("beacon.disabled", manages="beacon")
def disabled(ctx: ReadContext, name: str) -> Plan:
    """Keep a beacon switched off."""
    return _switch(ctx, name, False, f"Disabled beacon {name}.")


def _switch(ctx: ReadContext, name: str, wanted: bool, done: str) -> Plan:
    table, word = BeaconTable.of(ctx), "enabled" if wanted else "disabled"
    if name not in table.beacons:
        if wanted:
            raise Missing(f"{name} not configured in beacons")
        return Plan(settled=f"{name} not configured in beacons")
    if table.beacons[name].enabled == wanted:
        return Plan(settled=f"Beacon {name} is already {word}")
    would = f"Beacon {name} would be {word}."
    return _edit(table, lambda edits: edits.amend(name, enabled=wanted), would, done, {name: word})


def _refuse_if_fixed(table: BeaconTable, name: str) -> None:
    if reason := why_fixed(table, name):
        raise CommandError(reason)


def _edit(table: BeaconTable, change: Callable[[Edits], object], would: str, done: str, changes: Any) -> Plan:
    return _step(table, lambda ctx: commit(ctx, table, change), would, done, changes)


def _step(table: BeaconTable, do: Callable[[Context], object], would: str, done: str, changes: Any) -> Plan:
    reread = Reversal("have the minion read its beacons again", "saltutil.refresh_pillar", last=True)
    return one_step(
        do, would, done, changes, reread, Footprint(writes=[Thing("file", path) for path in table.book.files])
    )
