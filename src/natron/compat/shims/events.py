"""`salt.utils.event`."""

from __future__ import annotations

import contextlib
import fnmatch
import re
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from typing import Any, cast

from natron.compat.dunders import exposed
from natron.compat.exceptions import SaltClientError
from natron.compat.faults import as_salt_errors
from natron.compat.shims.clients import Client
from natron.sdk.fleet import master_fleet
from natron.wire.fleet import ReadEvents
from natron.wire.frames import unpack

_MATCHERS: dict[str, Callable[[str, str], object]] = {
    "startswith": str.startswith,
    "endswith": str.endswith,
    "find": str.__contains__,
    "regex": lambda tag, pattern: re.match(pattern, tag),
    "fnmatch": fnmatch.fnmatchcase,
}


class Events(Client):
    """Sends events and, on a master, reads those that come after it was made."""

    def __init__(self, *args: Any, listen: bool = True, **kwargs: Any) -> None:
        super().__init__()
        self._fleet = master_fleet(self._ctx) if self.opts.role == "master" else None
        self._unread: deque[tuple[int, str, bytes]] = deque()
        self._after = exposed(self._fleet.request)("events.cursor") if self._fleet and listen else None

    def fire_event(self, data: Any, tag: str, timeout: Any = None) -> bool:
        if self._fleet:
            exposed(self._fleet.request)("events.publish", tag=tag, data=data)
            return True
        return self._ctx.master is not None and bool(exposed(self._ctx.call)("event.fire_master", data, tag))

    fire_master = fire_event

    def get_event(
        self,
        wait: float = 5,
        tag: str = "",
        full: bool = False,
        match_type: str | None = None,
        no_block: bool = False,
        **_: Any,
    ) -> Any:
        """The next event that matches, or None after `wait` seconds. With a `wait` of 0 there is no limit."""
        matches, deadline = _MATCHERS[match_type or "startswith"], time.monotonic() + wait
        while self._unread or self._fetch(not no_block, deadline - time.monotonic() if wait else None):
            _id, found, packed = self._unread.popleft()
            if matches(found, tag):
                return {"tag": found, "data": unpack(packed)} if full else unpack(packed)
        return None

    def iter_events(self, tag: str = "", full: bool = False, match_type: str | None = None, **_: Any) -> Iterator[Any]:
        while True:
            yield self.get_event(0, tag, full, match_type)

    def _fetch(self, follow: bool, seconds: float | None) -> bool:
        if not self._fleet:
            raise SaltClientError("A minion has no event bus to listen to; run this on the master")
        if follow and seconds is not None and seconds <= 0:
            return False
        timeout = seconds if follow else None
        pages = self._fleet.follow(ReadEvents(patterns=["*"], after=self._after, follow=follow, timeout=timeout))
        with as_salt_errors(), contextlib.closing(cast("Generator[list[Any], None, None]", pages)):
            self._unread.extend(next(pages, ()))
        if self._unread:
            self._after = self._unread[-1][0]
        return bool(self._unread)


def tagify(suffix: Any = "", prefix: str = "", base: str = "salt") -> str:
    parts = [base, prefix, *(suffix if isinstance(suffix, list | tuple) else [suffix])]
    return "/".join(str(part) for part in parts if part)
