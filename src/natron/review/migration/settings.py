"""Reads Salt's config files, and reports each setting that Natron lacks or treats differently."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from natron.config import Config, places, table
from natron.config.files import Layer, read_layer
from natron.config.load import HELD_UNTIL_HANDOVER, load_config, near_miss
from natron.config.settings import Role
from natron.config.values import normalise
from natron.errors import NatronError
from natron.fileserver.backends import backend_names
from natron.pillar.sources import BUILT_IN
from natron.review.findings import Finding, Level, shown_path
from natron.review.guard import GuardedContext
from natron.review.migration.differences import differences

ROLES: tuple[Role, ...] = ("master", "minion", "proxy")
_PLUGINS = {
    "ext_pillar": ("pillar", "ext_pillar", "external pillar", tuple(BUILT_IN)),
    "master_tops": ("tops", "top", "source of tops", ("ext_nodes",)),
    "engines": ("engines", "start", "engine", ("script", "reactor")),
    "beacons": ("beacons", "beacon", "beacon", ("enabled",)),
    "event_return": ("returners", "event_return", "returner", ()),
    "return": ("returners", "returner", "returner", ()),
}
"""For a setting that names plugins: their kind, their function, their noun, and the names that need no plugin."""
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

    def findings(self, ctx: GuardedContext) -> Iterator[Finding]:
        for name, value in self.layer.values.items():
            for level, message, hint in self._judge(ctx, name, value):
                position = self.layer.position(name)
                assert position
                yield Finding("config-key", level, message, shown_path(position.file), position.line, hint)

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

    def _judge(self, ctx: GuardedContext, name: str, value: Any) -> Iterator[tuple[Level, str, str | None]]:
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
            yield from (("error", message, hint) for message, hint in self._missing(ctx, name, value))

    def _missing(self, ctx: GuardedContext, name: str, value: Any) -> Iterator[tuple[str, str | None]]:
        if name in _PLUGINS:
            kind, function, noun, built_in = _PLUGINS[name]
            for each, settings in _entries(value):
                plugin = str(_option(settings, "engine_module") or _option(settings, "beacon_module") or each)
                if plugin not in built_in and not provides(ctx, kind, f"{plugin}.{function}"):
                    yield f"Natron has no {noun} '{plugin}'", f"Add it to _{kind}, or use natron extension install"
        elif name == "external_auth":
            for system in (each for each, _ in _entries(value) if each not in _LOGINS):
                yield f"Natron has no login system '{system}'", f"Use one of {', '.join(_LOGINS)}"
        elif name in ("schedule", "mine_functions"):
            kind = "runners" if self.role == "master" and name == "schedule" else "modules"
            for each, settings in _entries(value):
                called = (
                    _option(settings, "function") if name == "schedule" else _option(settings, "mine_function") or each
                )
                for function, _ in _entries(called or []):
                    if error := why_missing(ctx, kind, function):
                        yield error.message, error.hint


def provides(ctx: GuardedContext, kind: str, name: str) -> bool:
    from natron.sdk.registry import REGISTRIES

    return bool(ctx.custom.find(kind, name) or (kind in REGISTRIES and REGISTRIES[kind].find(name)))


def why_missing(ctx: GuardedContext, kind: str, name: str) -> NatronError | None:
    try:
        if not provides(ctx, kind, name):
            ctx.catalog.get(kind, name)
    except NatronError as error:
        return error
    return None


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
