"""Decides whether Natron can run one state or one call, wherever in a site it was found."""

from __future__ import annotations

import copy
import hashlib
import importlib.util
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from natron.data.published import extension_with
from natron.engine import spelling
from natron.engine.chunk import Chunk
from natron.engine.keywords import INTERNAL, OPTIONS, REQUISITES
from natron.errors import ArgumentError, MissingExtraError, NatronError, Position
from natron.output.phrases import counted
from natron.render.document import decode
from natron.render.pipeline import find_stages
from natron.review.arguments import functions_in_guards
from natron.review.findings import Finding, Level, shown_file
from natron.review.guard import CustomPlugin, GuardedContext
from natron.review.migration.calls import Call
from natron.review.migration.differences import differences
from natron.review.migration.verdict import Migration
from natron.review.review import is_known, saltenv_of
from natron.review.sources import source_files, template_engine, templates
from natron.review.unknown import UNKNOWN
from natron.sdk.arguments import as_list
from natron.sdk.registry import REGISTRIES, Plugin
from natron.sdk.unsupported import other_system

Locate = Callable[..., Position]
"""Where a state is declared or, given a key, where that argument is."""

_NAMING = {
    **dict.fromkeys(("module.run", "module.wait", "module.watch", "salt.function"), ("modules", "name")),
    "salt.runner": ("runners", "name"),
    "schedule.present": ("modules", "function"),
}
"""States that call a function: its kind, and the argument that names it."""
_RELAYING = {"saltutil.runner": "runners", "publish.runner": "runners", "salt.cmd": "modules"}
"""Functions whose first argument names another."""
_NOT_ARGUMENTS = INTERNAL | OPTIONS | {"name", "names", "show_diff"}
_EXTRAS = {
    **{name: (name, name) for name in ("mako", "nacl")},
    **dict.fromkeys(("postgres", "pgjsonb"), ("psycopg", "postgres")),
    "ldap": ("ldap3", "api"),
    "pam": ("pam", "api"),
}
_DIGEST = re.compile(r"(?:\w+=)?([0-9a-fA-F]{32,128})")
_ALGORITHMS = {32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}


def _bind(plugin: Plugin, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
    """Fit a call to a signature, letting through the values that only a run can know."""
    lenient, convert = copy.copy(plugin.signature), plugin.signature.convert
    vars(lenient)["convert"] = lambda key, value: convert(key, value) if is_known(value) else value
    lenient.bind(args, kwargs)


class Judge:
    def __init__(self, ctx: GuardedContext, report: Migration) -> None:
        self.ctx = ctx
        self.python_templates: set[tuple[str, str]] = set()
        """The name and environment of each file that a state renders with `template: py`."""
        self.places: set[Position | None] = set()
        """Where something has been reported."""
        self._report = report
        self._differing: dict[str, dict[Position, None]] = {}

    def flag(self, rule: str, level: Level, message: str, place: Position | None, hint: str | None = None) -> None:
        self.places.add(place)
        file, line = (place.file, place.line) if place else (None, None)
        self._report.add([Finding(rule, level, message, file, line, hint)])

    def has(self, kind: str, name: str) -> bool:
        return bool(self.ctx.custom.find(kind, name) or (kind in REGISTRIES and REGISTRIES[kind].find(name)))

    def is_family(self, kind: str, name: str) -> bool:
        """Whether Natron, the site or an extension has the family of a function."""
        family = name.partition(".")[0]
        is_own = any(family in module.families for module in self.ctx.custom.of_kind(kind))
        return bool(is_own or REGISTRIES[kind].names(family) or extension_with(kind, family))

    def lacks(self, rule: str, kind: str, name: str, message: str, place: Position, hint: str | None = None) -> None:
        """Report a plugin that is missing, with the extension that has it."""
        if extension := extension_with(kind, name):
            message = f"{message.partition(': ')[0]}: it is in the extension saltext-{extension}"
            self.places.add(place)
            self._report.add_need(Finding(rule, "error", message, place.file, place.line), extension, kind)
        else:
            self.flag(rule, "error", message, place, hint)

    def plugin(self, kind: str, name: str, place: Position, *, is_guarded: bool = False) -> Plugin | None:
        """The function of that name. If there is none, that is reported."""
        if not is_known(name):
            return None
        if kind in REGISTRIES and not self.ctx.custom.find(kind, name) and (found := REGISTRIES[kind].find(name)):
            return found
        try:
            return self.ctx.catalog.get(kind, name)
        except NatronError as error:
            if system := other_system(name.partition(".")[0]):
                self._report.other_systems.add(system)
                self.flag("unknown-function", "warning", error.message, place, f"Keep Salt on {system} hosts")
            elif is_guarded:
                self.flag("unknown-function", "warning", error.message, place, "The code allows for that")
            else:
                self.lacks("unknown-function", kind, name, error.message, place, error.hint)
            return None

    def renderers(self, pipeline: str, place: Position) -> list[str]:
        """The stages of a shebang or a `template`. None, if one is missing."""
        try:
            names = [stage.name for stage in find_stages(self.ctx, pipeline)]
        except NatronError as error:
            self.flag("render-error", "error", error.message, place, error.hint)
            return []
        for name in names:
            self.check_extra("render-error", name, place)
        return names

    def check_extra(self, rule: str, plugin: str, place: Position) -> None:
        """Report a built-in plugin whose library is optional, and is not installed."""
        library, extra = _EXTRAS.get(plugin, ("natron", ""))
        if not importlib.util.find_spec(library):
            error = MissingExtraError(library, extra)
            self.flag(rule, "error", error.message, place, error.hint)

    def call(self, call: Call, file: str) -> None:
        place = Position(file, call.line)
        plugin = self.plugin(call.kind, call.name, place, is_guarded=call.is_guarded)
        if plugin is None or isinstance(plugin, CustomPlugin):
            return
        given = dict(
            zip(plugin.signature.by_position(is_state=call.kind == "states"), call.args or (), strict=False)
        ) | dict(call.kwargs)
        self._note_differences(call.name, given, place)
        if call.args is None:
            return
        try:
            _bind(plugin, call.args, call.kwargs)
        except ArgumentError as error:
            self.flag("invalid-argument", "error", error.message, place, error.hint)
        if call.name in _RELAYING and call.args:
            self.plugin(_RELAYING[call.name], str(call.args[0]), place)

    def state(self, chunk: Chunk, locate: Locate, *, is_rendered: bool = False) -> None:
        """A rendered state holds values that this machine's data gave, which may not be those of a real host."""
        low = chunk.low
        for key, name in functions_in_guards(low):
            self.plugin("modules", name, locate(key))
        if not (plugin := self.plugin("states", chunk.function, locate())):
            return
        for key, hint in self._refused_arguments(chunk, plugin):
            message = f"{chunk.function} has no argument '{key}'. Salt ignores it, and Natron fails the state"
            self.flag("unknown-argument", "error", message, locate(key), hint or "Remove it")
        if isinstance(plugin, CustomPlugin):
            return
        self._note_differences(chunk.function, low, locate())
        for key, value in low.items():
            if value and is_known(value) and not (is_rendered and (key == "name" or "None" in str(value))):
                self._check_value(plugin, key, value, locate, is_rendered)
        self._check_calls(chunk, locate)
        self._check_sources(chunk, locate)

    def add_differences(self) -> None:
        for message, [place, *others] in self._differing.items():
            hint = f"It may apply in {counted(len(others), 'more place')}" if others else None
            self.flag("changed-function", "note", message, place, hint)

    def _refused_arguments(self, chunk: Chunk, plugin: Plugin) -> Iterator[tuple[str, str | None]]:
        """Those at which a run would fail the state. It only warns of any other that it has no use for."""
        low = chunk.low
        if isinstance(plugin, CustomPlugin):
            known, takes_more, code = plugin.parameters
            reports_all = not takes_more
        else:
            signature, code = plugin.signature, None
            known = (*signature.parameters, *signature.further)
            has_own_list = low["state"] in ("file", "cmd") or bool(signature.further)
            reports_all = not signature.takes_more_kwargs or (has_own_list and not low.get("template"))
        for key in (key for key in map(str, low) if key not in _NOT_ARGUMENTS and key not in known and is_known(key)):
            if reports_all or spelling.is_unread_slip(self.ctx.fileserver, low, saltenv_of(chunk), key, known, code):
                verdict = spelling.judge(low, key, known)
                if verdict and verdict.is_fatal:
                    yield key, verdict.hint

    def _check_value(self, plugin: Plugin, key: str, value: Any, locate: Locate, is_rendered: bool) -> None:
        if key in REQUISITES and not is_rendered:
            names = (name for each in as_list(value) for name in (each.values() if isinstance(each, dict) else [each]))
            if any(isinstance(name, list | dict) for name in names):
                message = f"Natron stops at this {key}, which names no state"
                self.flag("invalid-state", "error", message, locate(key), "Write '- module: ID', or '- ID'")
        try:
            plugin.signature.convert(key, value)
        except ArgumentError as error:
            if key != "name":  # That is the ID too, where `names` or an `extend` stands in for it.
                self.flag("invalid-argument", "error", error.message, locate(key), error.hint)

    def _check_calls(self, chunk: Chunk, locate: Locate) -> None:
        low = chunk.low
        labels = [key for key in map(str, low) if "." in key] if low["state"] == "module" else []
        for label in labels:
            items, place = as_list(low[label]), locate(label)
            kwargs = {key: value for item in items if isinstance(item, Mapping) for key, value in item.items()}
            # Branches and loops may each give some of the arguments, so only their names are judged.
            self.call(Call(place.line or 1, "modules", label.partition(":")[0], None, kwargs), place.file)
            if not isinstance(plugin := self.ctx.catalog.find("modules", label.partition(":")[0]), CustomPlugin | None):
                self._check_keywords(plugin, kwargs, place)
        if chunk.function in _NAMING and not labels:
            kind, key = _NAMING[chunk.function]
            for name in map(str, as_list(low.get("names") or low.get(key))):
                if re.fullmatch(r"\w+\.\w+", name):
                    self.plugin(kind, name, locate(key))
        beacon = str(low.get("beacon_module") or low["name"])
        if chunk.function == "beacon.present" and is_known(beacon) and not self.has("beacons", f"{beacon}.beacon"):
            self.lacks("unknown-function", "beacons", beacon, f"Natron has no beacon '{beacon}'", locate())

    def _check_keywords(self, plugin: Plugin, kwargs: Mapping[str, Any], place: Position) -> None:
        try:
            _bind(plugin, (), dict.fromkeys([*plugin.signature.required, *filter(is_known, kwargs)], UNKNOWN))
        except ArgumentError as error:
            self.flag("invalid-argument", "error", error.message, place, error.hint)

    def _check_sources(self, chunk: Chunk, locate: Locate) -> None:
        low = chunk.low
        if chunk.function == "file.managed" and (match := _DIGEST.fullmatch(str(low.get("source_hash")))):
            for source in source_files(self.ctx, chunk) if len(match[1]) in _ALGORITHMS else ():
                with open(source.local, "rb") as file:
                    digest = hashlib.file_digest(file, _ALGORITHMS[len(match[1])]).hexdigest()
                if digest != match[1].lower() and not (low.get("template") or low.get("skip_verify")):
                    message = "This is not the hash of the source. Salt ignores it, and Natron fails the state"
                    self.flag("invalid-argument", "error", message, locate("source_hash"), "Correct it, or remove it")
        engine = template_engine(chunk)
        if not engine or not is_known(engine) or not self.renderers(engine, locate("template")):
            return
        for source, content in templates(self.ctx, chunk, engine):
            if engine == "py":
                self.python_templates.add((source.path, source.saltenv))
            try:
                decode(content, shown_file(self.ctx, source.path, source.saltenv))
            except NatronError as error:
                assert error.position
                message = "This template is not UTF-8 text. Salt copies it unfilled, and Natron fails the state"
                self.flag("render-error", "error", message, error.position, "Save it as UTF-8, or do not render it")

    def _note_differences(self, function: str, arguments: Mapping[str, Any], place: Position) -> None:
        for difference in (each for each in differences() if each.applies(function, arguments)):
            if difference.stops:
                self.flag("changed-function", "error", difference.message, place)
            else:
                self._differing.setdefault(difference.message, {})[place] = None
