"""What `natron check` reports."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from natron.errors import NatronError, Position
from natron.ports import RenderScope

FORMAT = 1
Level = Literal["error", "warning", "note"]
LEVELS: tuple[Level, ...] = ("error", "warning", "note")
RULES = {
    "render-error": "A template, or the YAML or JSON that it gives, cannot be rendered",
    "invalid-state": "A state, include, extend or top file entry is malformed, or an ID is used twice",
    "missing-sls": "An include or a top file names an SLS that does not exist",
    "unknown-function": "A state or execution function does not exist",
    "unknown-argument": "A state is given an argument that it has no use for",
    "invalid-argument": "An argument is missing, or has a value of the wrong kind",
    "dangling-requisite": "A requisite names no state",
    "requisite-cycle": "States wait for one another",
    "missing-source": "A salt:// source is not in the tree",
    "unrendered-template": "A source that is plainly a template is copied as it is",
    "misread-number": "YAML reads as a number, and so changes, a value that is meant as text",
    "invalid-schedule": "The scheduler would ignore a job of the pillar or the config",
    "invalid-reaction": "A reaction, or the reactor setting, is malformed",
    "path-conflict": "Two states want different things of one path",
    "clean-conflict": "A clean would delete what another state manages",
    "unrendered-jinja": "A shebang leaves Jinja unrendered",
    "undefined-pillar": "A pillar key is read but not set",
    "not-run": "Code that a check never runs, so that what depends on it is unchecked",
    "config-key": "A setting that Natron lacks or treats differently",
    "custom-module": "A module of the user's own, and what it needs that Natron lacks",
    "changed-function": "A function that Natron treats differently from Salt",
    "uses-salt": "A state, script or cron entry that manages or calls Salt itself",
}


class Finding(NamedTuple):
    """One fault. `file` is a path from the working folder, or a `salt://` URL for a file that is not on this disk."""

    rule: str
    level: Level
    message: str
    file: str | None = None
    line: int | None = None
    hint: str | None = None

    @property
    def place(self) -> str:
        return str(Position(self.file, self.line)) if self.file else ""


class Report:
    """Findings in the order of their files, each once, with the minions that it was found for."""

    def __init__(self) -> None:
        self._found: dict[tuple[Any, ...], tuple[Finding, dict[str, None]]] = {}
        self.minions: list[str] = []
        self.files: set[str] = set()

    def add(self, findings: Iterable[Finding], minion: str | None = None) -> None:
        if minion is not None:
            self.minions.append(minion)
        for finding in findings:
            key = finding.rule, finding.file, finding.line, finding.message
            kept, minions = self._found.get(key) or (finding, {})
            self._found[key] = min(kept, finding, key=lambda each: LEVELS.index(each.level)), minions
            if minion is not None:
                minions[minion] = None

    def entries(self) -> list[tuple[Finding, list[str]]]:
        ordered = sorted(self._found.values(), key=lambda entry: (entry[0].file or "", entry[0].line or 0))
        return [(finding, list(minions)) for finding, minions in ordered]

    @property
    def conclusion(self) -> str:
        """What it all comes to, where a check has more to say than its counts."""
        return ""

    def count(self, level: Level) -> int:
        return sum(finding.level == level for finding, _ in self._found.values())

    def as_data(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "minions": self.minions,
            "files": len(self.files),
            **{f"{level}s": self.count(level) for level in LEVELS},
            "findings": [finding._asdict() | {"minions": minions} for finding, minions in self.entries()],
        }


def shown_path(path: str) -> str:
    """A path as an editor or a code host wants it: from the working folder, if it is below that."""
    relative = os.path.relpath(path)
    # A daemon works from `/`, and answers someone who does not.
    return os.path.abspath(path) if relative.partition("/")[0] == ".." or os.getcwd() == "/" else relative


def local_file(scope: RenderScope, source: str, saltenv: str) -> str | None:
    """Where the file that a position names can be read, if it is a file."""
    if os.path.isabs(source):
        return source
    path, _, pinned = source.removeprefix("salt://").partition("?saltenv=")
    for each in dict.fromkeys([pinned or saltenv, *scope.fileserver.envs()]):
        try:
            if found := scope.fileserver.local_path(path, each):
                return found
        except NatronError:
            return None
    return None


def shown_file(scope: RenderScope, source: str, saltenv: str) -> str:
    """The name of a position's file in a report."""
    local = local_file(scope, source, saltenv)
    if local is None:
        return source
    is_copy = local.startswith(f"{scope.opts.paths.cache}/") and not os.path.isabs(source)
    return f"salt://{source.removeprefix('salt://')}" if is_copy else shown_path(local)
