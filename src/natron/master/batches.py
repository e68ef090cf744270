"""The one batch engine: which targets of a job are sent it next.

A run in batches is one stored job. Its `Pacing` is stored with it, and each target gets a row before it is sent the
job. So any master can work out from the store alone where the run stands, also after a restart.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping

import msgspec

METADATA_KEY = "async_batch"
NOT_STARTED = "Minion did not return. [Not started, since {reason}]"


class Pacing(msgspec.Struct, omit_defaults=True):
    size: int
    """How many targets may run at once."""
    wait: float = 0
    failhard: bool = False
    master: str = ""
    """The master of the waiting caller, if there is one. It alone begins batches, and only while the caller stays."""
    canary: int = 0
    """The size of the first batch, if that differs."""
    is_gated: bool = False
    """For a roll-out: each batch must end, and the caller must then ask for the next."""


class Batches:
    def __init__(self, pacing: Pacing, targets: Iterable[str], states: Mapping[str, str]) -> None:
        """`states` are those of the targets that have a row in the store."""
        self.pacing = pacing
        self.queued = dict.fromkeys(each for each in targets if each not in states)
        """The targets whose batch has not begun, in their order."""
        self.halted_by: str | None = None
        """Why no further target starts."""
        self.is_paused = False
        self._size = pacing.size if states else pacing.canary or pacing.size
        for state in states.values():
            self.note(state)

    def note(self, state: str) -> None:
        """A target whose batch has begun stands like this."""
        if self.pacing.failhard and state not in ("sent", "running", "done", "offline"):
            self.halt("another minion failed")

    def halt(self, reason: str) -> None:
        self.halted_by = self.halted_by or reason

    def take_next(self, unfinished: int) -> list[str]:
        """The targets that may start now. `unfinished` counts the queued targets too."""
        running = unfinished - len(self.queued)
        if self.halted_by or self.is_paused or (running and self.pacing.is_gated):
            return []
        chosen = list(itertools.islice(self.queued, max(self._size - running, 0)))
        for minion_id in chosen:
            del self.queued[minion_id]
        self._size, self.is_paused = self.pacing.size, self.pacing.is_gated
        return chosen
