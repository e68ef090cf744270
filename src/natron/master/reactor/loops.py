"""Notices a reactor file that answers its own effects.

What a reaction starts runs as the user `Reactor:FILE`, and the events that follow from it repeat that name. Each
further reaction adds its file, as in `Reactor:deploy.sls>notify.sls`. A file that finds itself there is in a loop. The
name is all the state there is, so a loop is recognised across restarts and masters.
"""

from __future__ import annotations

import time
from typing import Any

from natron.wire.fleet import REACTOR_USER

BURST = 100
PER_MINUTE = 10
_LONGEST_NAME = 250


def lineage(data: dict[str, Any]) -> list[str]:
    """The files whose reactions led to an event."""
    user = data.get("_cause") or data.get("user")
    if not isinstance(user, str) or not user.startswith(REACTOR_USER):
        return []
    return user.removeprefix(REACTOR_USER)[-_LONGEST_NAME:].split(">")


def short_name(file: str) -> str:
    parts = file.partition("?")[0].replace(">", "_").split("/")
    return "/".join(parts[-2:] if parts[-1] == "init.sls" else parts[-1:])[-60:]


def user_for(file: str, earlier: list[str]) -> str:
    names = ">".join(dict.fromkeys([*earlier, short_name(file)]))
    return REACTOR_USER + names[len(REACTOR_USER) - _LONGEST_NAME :]


class Throttle:
    """A token bucket for each file. Only firings within a loop draw on it, so a flood of real events loses nothing."""

    def __init__(self) -> None:
        self._buckets: dict[str, tuple[float, float]] = {}

    def allows(self, file: str, earlier: list[str]) -> bool:
        if short_name(file) not in earlier:
            return True
        now = time.monotonic()
        tokens, then = self._buckets.get(file, (BURST, now))
        tokens = min(BURST, tokens + (now - then) * PER_MINUTE / 60)
        self._buckets[file] = (tokens - 1 if tokens >= 1 else tokens), now
        return tokens >= 1
