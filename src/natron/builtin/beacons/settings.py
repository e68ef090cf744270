"""Which beacons a minion has, from its pillar, its config and run-time edits."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import msgspec

from natron.config import Config
from natron.errors import ArgumentError, NatronError
from natron.schedule.book import Book, Edits, Entry, Sources, awaits_handover, named
from natron.sdk.arguments import as_bool, as_float

if TYPE_CHECKING:
    from natron.sdk.context import ReadContext

_COMMON = ("enabled", "interval", "beacon_module", "disable_during_state_run", "run_once", "_beacon_name")
SHORTEST_INTERVAL = 0.1


class Beacon(msgspec.Struct):
    name: str
    config: Any
    """As written: usually a list of mappings of one key."""
    module: str
    enabled: bool
    interval: float
    disable_during_state_run: bool
    run_once: bool


class BeaconTable:
    """An entry at fault is left out of `beacons` and explained in `faults`."""

    def __init__(self, opts: Config, pillar: Mapping[str, Any], sources: Sources | None = None) -> None:
        self.book = Book(opts, "beacons", sources)
        self.configured = named(opts.beacons)
        self.beacons: dict[str, Beacon] = {}
        self.entries: dict[str, Entry] = {}
        self.faults: list[str] = []
        self.enabled = True
        self._opts = opts
        edits = Edits()
        try:
            edits = self.book.read()
        except NatronError as error:
            self.faults.append(f"Saved beacons cannot be read: {error}")
        if not isinstance(pillar.get("beacons") or {}, Mapping | list):
            where = self.book.source("", "pillar")
            self.faults.append(f"The beacons in {where} are ignored: they must be a mapping of names to settings")
        for name, (given, origin) in edits.over(named(pillar.get("beacons")), self.configured).items():
            try:
                if name == "enabled":
                    self.enabled = _switch({name: given}, name, True)
                    continue
                self.entries[name] = Entry(_amended(given, edits.amendments.get(name)), origin)
                self.beacons[name] = parse_beacon(name, self.entries[name].given)
            except ArgumentError as error:
                self.faults.append(f"{self.about(name, origin)} is ignored: {error.message}")
        self.enabled = self.enabled if edits.enabled is None else edits.enabled

    @classmethod
    def of(cls, ctx: ReadContext) -> BeaconTable:
        return cls(ctx.opts, ctx.pillar, ctx.pillar_sources)

    def active(self) -> list[Beacon]:
        """Until the handover, Salt's minion runs the pillar's beacons."""
        held = ("pillar",) if awaits_handover(self._opts) else ()
        running = (each for each in self.beacons.values() if each.enabled and self.enabled)
        return [each for each in running if self.entries[each.name].origin not in held]

    def about(self, name: str, origin: Any = None) -> str:
        return f"The beacon '{name}' in {self.book.source(name, origin or self.entries[name].origin)}"


def parse_beacon(name: str, given: Any) -> Beacon:
    parts = given if isinstance(given, list) else [{} if given is None else given]
    if name == "enabled" or "/" in name or not name.isprintable():
        raise ArgumentError(f"{name!r} cannot be the name of a beacon")
    if not all(isinstance(part, Mapping) for part in parts):
        raise ArgumentError("Its settings must be a list of mappings, such as '- interval: 10'")
    options = named(given)
    try:
        interval = as_float(1 if options.get("interval") is None else options["interval"])
    except ValueError:
        interval = 0
    if not SHORTEST_INTERVAL <= interval < 1e9:
        raise ArgumentError(f"Its interval must be a number of seconds, at least {SHORTEST_INTERVAL}")
    return Beacon(
        name,
        [] if given is None else given,
        str(options.get("beacon_module") or name),
        _switch(options, "enabled", True),
        interval,
        _switch(options, "disable_during_state_run", False),
        _switch(options, "run_once", False),
    )


def own_settings(config: Any) -> dict[str, Any]:
    """A beacon's settings as one mapping, without those that every beacon takes."""
    return {key: value for key, value in named(config).items() if key not in _COMMON}


def _switch(options: Mapping[str, Any], key: str, default: bool) -> bool:
    try:
        return default if options.get(key) is None else as_bool(options[key])
    except ValueError:
        raise ArgumentError(f"'{key}' must be True or False") from None


def _amended(given: Any, amendments: dict[str, Any] | None) -> Any:
    if not amendments or not isinstance(given or [], list | Mapping):
        return given
    if isinstance(given, Mapping):
        return {**given, **amendments}
    kept = [part for part in given or () if not (isinstance(part, Mapping) and part.keys() <= amendments.keys())]
    return [*kept, amendments]
