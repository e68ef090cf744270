"""Puts a schedule together from the pillar, the config, run-time edits and what Salt had saved."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

from natron.config import Config
from natron.config.files import SALTS_SAVED_SCHEDULE, read_text
from natron.data.yamlio import load_yaml
from natron.errors import ArgumentError, NatronError
from natron.schedule.book import Book, Edits, Entry, Origin, Sources, awaits_handover, named
from natron.schedule.entries import SETTINGS, ScheduledJob, Settings, normal_form, parse_job, parse_setting, unknown_key


class Timetable:
    """A schedule as it stands. An entry at fault is left out and explained in `faults`; the others are unharmed."""

    def __init__(
        self, opts: Config, pillar: Mapping[str, Any], grains: Mapping[str, Any], sources: Sources | None = None
    ) -> None:
        self.book = Book(opts, "schedule", sources)
        self.configured = named(opts.schedule)
        self.jobs: dict[str, ScheduledJob] = {}
        self.entries: dict[str, Entry] = {}
        """Every job as written, also those at fault."""
        self.faults: list[str] = []
        self.warnings: list[str] = []
        self.held: set[str] = set()
        """Jobs that Salt is still running here."""
        self.has_news_to_import = False
        self._opts, self._pillar, self._grains = opts, pillar, grains
        edits = self._edits()
        if not isinstance(pillar.get("schedule") or {}, Mapping):
            self.faults.append(
                f"The schedule in {self.book.source('', 'pillar')} is ignored: it must map names to jobs"
            )
        settings: dict[str, Any] = {}
        from_pillar = named(pillar.get("schedule")) if isinstance(pillar.get("schedule"), Mapping) else {}
        for name, (given, origin) in edits.over(from_pillar, self.configured).items():
            try:
                if name in SETTINGS:
                    settings[name] = parse_setting(name, given)
                elif not name.startswith("__"):  # Salt's own housekeeping, such as __mine_interval.
                    self._add(name, given, origin, edits)
            except ArgumentError as error:
                self.faults.append(f"{self._about(name, origin)} is ignored: {error.message}")
        if self.held:
            self.warnings.append(f"Scheduled jobs that are off until 'handover: true': {', '.join(sorted(self.held))}")
        if edits.enabled is not None:
            settings["enabled"] = edits.enabled
        self.settings = Settings(**settings)

    def parse(self, name: str, given: Any) -> ScheduledJob:
        if name in SETTINGS or name.startswith("__"):
            raise ArgumentError(f"The name '{name}' is reserved, and cannot be a job's")
        has_when = isinstance(given, Mapping) and "when" in given
        whens = named(self._grains.get("whens")) | named(self._pillar.get("whens")) if has_when else None
        return parse_job(name, given, whens)

    def edit(self, change: Callable[[Edits], object], *, persist: bool = True) -> None:
        if self.has_news_to_import:
            self.book.edit(self._import)
        self.book.edit(change, persist=persist)

    def _add(self, name: str, given: Any, origin: Origin, edits: Edits) -> None:
        if isinstance(given, Mapping):
            given = normal_form(name, {**given, **edits.amendments.get(name, {})})
        self.entries[name] = Entry(given, origin)
        job = self.jobs[name] = self.parse(name, given)
        if doubt := unknown_key(given):
            self.warnings.append(f"{self._about(name, origin)}: {doubt}")
        if origin == "run time" and name in self.configured.keys() - edits.deleted.keys():
            self.warnings.append(f"{self._about(name, origin)} hides the one in {self.book.source(name, 'config')}")
        if awaits_handover(self._opts) and origin != "config":
            is_imported = any(name in names for names in edits.imported.values())
            if origin == "pillar" or is_imported or job.function.startswith("state."):
                self.held.add(name)

    def _about(self, name: str, origin: Origin) -> str:
        return f"The schedule entry '{name}' in {self.book.source(name, origin)}"

    def _edits(self) -> Edits:
        edits = Edits()
        try:
            edits = self.book.read()
            self.has_news_to_import = self._import(edits)
        except NatronError as error:
            self.faults.append(f"Saved jobs cannot be read: {error}")
        return edits

    def _import(self, edits: Edits) -> bool:
        """Take in each `_schedule.conf` that has not been seen before. Say whether there was one."""
        paths = [path for path in self._salts_files() if path not in edits.imported and os.path.exists(path)]
        for path in paths:
            saved = load_yaml(read_text(path) or "", path)
            edits.imported[path] = []
            for name, given in named(saved.get("schedule") if isinstance(saved, dict) else None).items():
                if name == "enabled" and given is False and edits.enabled is None:
                    edits.enabled = False
                if name == "enabled" or name.startswith("__") or name in edits.entries:
                    continue
                if name not in self.configured or _tidied(name, given) != _tidied(name, self.configured[name]):
                    edits.entries[name] = _tidied(name, given)
                    edits.imported[path].append(name)
        return bool(paths)

    def _salts_files(self) -> list[str]:
        opts = self._opts
        if awaits_handover(opts):
            return []
        drop_ins = [os.path.dirname(str(each)) for each in opts.default_include or [f"{opts.role}.d/*.conf"]]
        drop_ins += [os.path.join("proxy.d", opts.id)] if opts.role == "proxy" else []
        folders = filter(None, (opts.paths.config, opts.inherit))
        return [os.path.join(folder, below, SALTS_SAVED_SCHEDULE) for folder in folders for below in drop_ins]


def _tidied(name: str, given: Any) -> Any:
    """Salt saves copies of its config's jobs too, with a note `run` of its own."""
    return normal_form(name, {**given, "run": None}) if isinstance(given, Mapping) and name not in SETTINGS else given
