"""The turns of a job that runs in batches with no caller waiting.

It is one stored job, whose targets are let in by their order as others end. So any master can work out whose turn it
is from the store alone, also after a restart.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable

METADATA_KEY = "async_batch"
NOT_STARTED = "Minion did not return. [Not started, since {reason}]"


class Batches:
    def __init__(self, queued: Iterable[str], size: int, wait: float, failhard: bool) -> None:
        self.queued = dict.fromkeys(queued)
        """The targets whose turn has not come."""
        self.wait = wait
        self.halted_by: str | None = None
        """Why no further target starts."""
        self.is_pausing = False
        self._size, self._failhard = size, failhard

    def note(self, state: str) -> None:
        """A target that had its turn stands like this."""
        if self._failhard and state not in ("running", "done", "offline"):
            self.halted_by = self.halted_by or "another minion failed"

    def take_next(self, unfinished: int) -> list[str]:
        """Those whose turn it now is. `unfinished` counts the queued targets too."""
        room = 0 if self.halted_by else self._size - (unfinished - len(self.queued))
        chosen = list(itertools.islice(self.queued, max(room, 0)))
        for minion_id in chosen:
            del self.queued[minion_id]
        return chosen
