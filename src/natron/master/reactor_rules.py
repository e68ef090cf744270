"""Which files answer which tags."""

from __future__ import annotations

import asyncio
import fnmatch
from typing import Any, NamedTuple

from natron.errors import ConfigError, Position

_FORM = "Write a list such as: - 'salt/minion/*/start': [salt://reactor/start.sls]"


class Rule(NamedTuple):
    pattern: str
    files: list[str]
    after: int = 0
    """It answers only events with a higher id."""


class Rules:
    """The `reactor` setting, which is a list or the path of a YAML file that holds one, and later additions."""

    def __init__(self, setting: Any) -> None:
        self.all = _parse(_read(setting) if setting and isinstance(setting, str) else setting or [])
        self.added = asyncio.Event()

    def files_for(self, event_id: int, tag: str) -> list[str]:
        matching = (rule for rule in self.all if event_id > rule.after and fnmatch.fnmatchcase(tag, rule.pattern))
        return [file for rule in matching for file in rule.files]

    def add(self, pattern: str, files: list[str], after: int) -> bool:
        if any(rule.pattern == pattern for rule in self.all):
            return False
        self.all.append(_rule(pattern, files)._replace(after=after))
        self.added.set()
        return True

    def delete(self, pattern: str) -> bool:
        before, self.all = self.all, [rule for rule in self.all if rule.pattern != pattern]
        return before != self.all


def _read(path: str) -> Any:
    from natron.data.yamlio import load_yaml

    try:
        with open(path, encoding="utf-8-sig") as file:
            return load_yaml(file.read(), path) or []
    except (OSError, UnicodeDecodeError) as error:
        raise ConfigError(f"Cannot read the reactor's rules: {error}", position=Position(path)) from None


def _parse(entries: Any) -> list[Rule]:
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise ConfigError("The setting reactor must list tags, each with its SLS files", hint=_FORM)
    return [_rule(str(pattern), files) for entry in entries for pattern, files in entry.items()]


def _rule(pattern: str, files: Any) -> Rule:
    files = [files] if isinstance(files, str) else files
    if not isinstance(files, list) or not all(str(file).startswith(("/", "salt://")) for file in files):
        raise ConfigError(f"The reactor for '{pattern}' must list absolute paths or salt:// URLs", hint=_FORM)
    return Rule(pattern, files)
