"""Reads Salt's config files, and reports each setting that Natron lacks or treats differently."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from importlib.util import find_spec
from typing import Any

from natron.config import Config, places, table
from natron.config.files import Layer, read_layer
from natron.config.load import HELD_UNTIL_HANDOVER, load_config, near_miss
from natron.config.settings import Role
from natron.config.values import normalise
from natron.errors import NatronError, Position
from natron.fileserver.backends import backend_names
from natron.pillar.sources import BUILT_IN
from natron.review.findings import Level, shown_path
from natron.review.migration.differences import differences
from natron.review.migration.judge import Judge
from natron.review.review import is_known

ROLES: tuple[Role, ...] = ("master", "minion", "proxy")
_PLUGINS = {
    "ext_pillar": ("pillar", "ext_pillar", "external pillar", tuple(BUILT_IN)),
    "master_tops": ("tops", "top", "source of tops", ("ext_nodes", "reclass")),
    "engines": ("engines", "start", "engine", ("script", "webhook", "reactor")),
    "beacons": ("beacons", "beacon", "beacon", ("enabled",)),
    "event_return": ("returners", "event_return", "returner", ()),
    "return": ("returners", "returner", "returner", ()),
}
"""For a setting that names plugins: their kind, their function, their noun, and the names that need no plugin."""
IN_A_PILLAR = ("beacons", "engines", "mine_functions", "schedule")
"""The settings that a pillar can give too."""
_SDB_DRIVERS = ("env", "yaml")
_LOGINS = ("pam", "ldap", "file", "sharedsecret")


class SaltConfig:
    """One role's files. `opts` is what Natron makes of them, less the settings that it would stop at."""

    def __init__(self, folder: str, role: Role) -> None:
        self.role = role
        self.layer: Layer = read_layer(os.path.join(folder, role), [f"{role}.d/*.conf"])
        self._faults = {name: fault for name in self.layer.values if (fault := self._fault(name))}
        # With an id given, loading looks up no host name and saves none.
        ignored: dict[str, Any] = dict.fromkeys(self._faults) | {
            "id": self.layer.values.get("id") or os.uname().nodename
        }
        self.opts: Config = load_config(role, folder, ignored)

    def check(self, judge: Judge) -> None:
        for name, value in self.layer.values.items():
            position = self.layer.position(name)
            assert position
            place = position._replace(file=shown_path(position.file))
            for level, message, hint in self._judge(name, value):
                judge.flag("config-key", level, message, place, hint)
            if value and name not in self._faults:
                check_plugins(judge, self.role, name, value, place)

    def _fault(self, name: str) -> str | None:
        key, value = table.find(name, self.role), self.layer.values[name]
        if key is None or value is None:
            return None
        if key.status == "refused" and key.applies_to(self.role) and (value or None) != (key.default_value() or None):
            return f"'{name}' is not supported: {key.note}"
        try:
            checked = normalise(value, key.type) if key.status == "supported" else None
            if name == "fileserver_backend":
                backend_names(Config({name: checked}, self.role, None))  # type: ignore[arg-type]
        except ValueError as error:
            return f"'{name}' must be {error}"
        except NatronError as error:
            return error.message
        return None

    def _judge(self, name: str, value: Any) -> Iterator[tuple[Level, str, str | None]]:
        key = table.find(name, self.role)
        if name in self._faults:
            yield "error", self._faults[name], f"Natron would not start. Set '{name}' anew, or to null, in its own file"
        elif key is None:
            slip = near_miss(name)
            message = f"'{name}' is not a setting of Natron's. Templates and modules can still read it"
            yield "warning" if slip else "note", message, slip
        elif key.status == "harmless":
            yield "note", f"'{name}' has no effect. {key.note}", None
        elif value:
            if name in HELD_UNTIL_HANDOVER:
                yield "note", f"'{name}' stays off until the handover, so that two agents never act on it", None
            if name in places.PLACE_KEYS and name != "extension_modules":
                yield "note", f"'{name}' is not inherited: Natron never writes Salt's files", None
            yield from (("note", each.message, None) for each in differences() if name in each.settings)


def check_plugins(judge: Judge, role: Role, name: str, value: Any, place: Position) -> None:
    """Judge the plugins and functions that a setting names, in a config file or a pillar."""

    def need(kind: str, plugin: str, function: str, noun: str, built_in: Collection[str]) -> None:
        if not judge.ctx.custom.find(kind, f"{plugin}.{function}"):
            judge.check_extra("config-key", plugin, place)
        if is_known(plugin) and plugin not in built_in and not judge.has(kind, f"{plugin}.{function}"):
            judge.lacks("config-key", kind, plugin, f"Natron has no {noun} '{plugin}'", place, f"Add it to _{kind}")

    if name in _PLUGINS:
        kind, function, noun, built_in = _PLUGINS[name]
        for each, settings in _entries(value):
            plugin = _option(settings, "engine_module") or _option(settings, "beacon_module") or each
            need(kind, str(plugin), function, noun, built_in)
            if plugin == "reclass" and not (_option(settings, "reclass_source_path") or find_spec("reclass")):
                hint = "Install it beside Natron, or name the folder that holds it in reclass_source_path"
                judge.flag("config-key", "error", "The library reclass is not installed", place, hint)
    elif name == "external_auth":
        for system, _ in _entries(value):
            need("auth", system, "auth", "login system", _LOGINS)
    elif name in ("schedule", "mine_functions"):
        kind = "runners" if role == "master" and name == "schedule" else "modules"
        for each, settings in _entries(value):
            called = _option(settings, "function" if name == "schedule" else "mine_function")
            for function, _ in _entries(called or ([] if name == "schedule" else each)):
                if "." in function:
                    judge.plugin(kind, function, place)
    elif isinstance(value, dict) and "driver" in value and table.find(name, role) is None and "provider" not in name:
        need("sdb", str(value["driver"]), "get", "sdb driver", _SDB_DRIVERS)


def _entries(value: Any) -> Iterator[tuple[str, Any]]:
    """Names with their settings, from a mapping, a list of names or mappings, or names with commas between."""
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            yield from ((str(name), settings) for name, settings in item.items())
        else:
            yield from ((name.strip(), None) for name in str(item).split(","))


def _option(settings: Any, name: str) -> Any:
    parts = settings if isinstance(settings, list) else [settings]
    return next((part[name] for part in parts if isinstance(part, dict) and name in part), None)
