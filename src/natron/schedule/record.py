"""When each job is next due, and what became of its latest firings. One small file a job, in the state folder."""

from __future__ import annotations

import contextlib
import datetime
import hashlib
import logging
import os
import time
from collections.abc import Collection
from typing import Any

import msgspec

from natron.config import Paths
from natron.data.replacing import replacing

log = logging.getLogger(__name__)

FORMAT = 1
KEPT_FIRINGS = 50
_KEPT_SECONDS = 30 * 86400


class Firing(msgspec.Struct, omit_defaults=True):
    time: float
    result: str
    """`skipped`, `running`, or how the job ended."""
    reason: str
    jid: str | None = None
    count: int = 1
    """Skips in a row for one reason share an entry, whose time is that of the last."""


class Page(msgspec.Struct):
    name: str
    format: int = FORMAT
    trigger: str = ""
    """What `due` was worked out from."""
    due: float | None = None
    firings: list[Firing] = []

    def add(self, firing: Firing) -> None:
        if self.firings and not firing.jid and not self.firings[-1].jid and self.firings[-1].reason == firing.reason:
            firing.count += self.firings.pop().count
        self.firings = [*self.firings, firing][-KEPT_FIRINGS:]


class Record:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._folder = os.path.join(paths.state, "firings")

    def read(self, name: str) -> Page:
        return _load(self._path(name)) or Page(name)

    def write(self, page: Page) -> None:
        """A full disk costs the record, and never a firing."""
        try:
            self._paths.ensure(self._folder)
            with replacing(self._path(page.name)) as file:
                file.write(msgspec.json.encode(page))
        except OSError as error:
            log.warning("Cannot record the schedule's firings: %s", error.strerror)

    def interrupt(self, name: str) -> None:
        """Close the firings that an earlier daemon did not see end."""
        page = self.read(name)
        if unended := [firing for firing in page.firings if firing.result == "running"]:
            for firing in unended:
                firing.result = "interrupted"
            self.write(page)

    def history(self, name: str | None = None) -> dict[str, list[dict[str, Any]]]:
        """Firings by job, oldest first."""
        pages = [self.read(name)] if name else filter(None, map(_load, self._files()))
        return {
            page.name: [msgspec.to_builtins(firing) | {"time": _with_zone(firing.time)} for firing in page.firings]
            for page in sorted(pages, key=lambda page: page.name)
        }

    def prune(self, current: Collection[str]) -> None:
        """Forget jobs that left the schedule long ago."""
        for path in {*self._files()} - {*map(self._path, current)}:
            with contextlib.suppress(OSError):
                if os.path.getmtime(path) < time.time() - _KEPT_SECONDS:
                    os.unlink(path)

    def _files(self) -> list[str]:
        names = os.listdir(self._folder) if os.path.isdir(self._folder) else []
        return [os.path.join(self._folder, name) for name in names if name.endswith(".json")]

    def _path(self, name: str) -> str:
        digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()
        return os.path.join(self._folder, f"{digest[:24]}.json")


def _with_zone(moment: float) -> str:
    """Local time with its offset, since the reader may be anywhere."""
    return datetime.datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")


def _load(path: str) -> Page | None:
    """A page that a power cut has torn counts as none."""
    with contextlib.suppress(OSError, msgspec.DecodeError), open(path, "rb") as file:
        page = msgspec.json.decode(file.read(), type=Page)
        return page if page.format == FORMAT else None
    return None
