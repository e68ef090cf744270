"""Which files answer which tags."""

from __future__ import annotations

import asyncio
import fnmatch
from typing import Any

from natron.config.reactor import checked_rule, read_rules


class Rules:
    """Those of the `reactor` setting, and later additions."""

    def __init__(self, setting: Any) -> None:
        self.all = read_rules(setting)
        self.added = asyncio.Event()

    def files_for(self, event_id: int, tag: str) -> list[str]:
        matching = (rule for rule in self.all if event_id > rule.after and fnmatch.fnmatchcase(tag, rule.pattern))
        return [file for rule in matching for file in rule.files]

    def add(self, pattern: str, files: list[str], after: int) -> bool:
        if any(rule.pattern == pattern for rule in self.all):
            return False
        self.all.append(checked_rule(pattern, files)._replace(after=after))
        self.added.set()
        return True

    def delete(self, pattern: str) -> bool:
        before, self.all = self.all, [rule for rule in self.all if rule.pattern != pattern]
        return before != self.all
