"""The journal's folder: its files, their format and their bounds.

A run's files are named `TIME-JID[-ROLLOUT]`, with the local time in nanoseconds, and hold one JSON value a line:

    .run     the head, then the states: written when the run ends
    .log     the head, then a line before and a line after each change: only if there is something to take back
    .data    the old contents that the log points into, end to end (not JSON)
    .undone  what `undo` has done about the run so far

Every line is whole before the change that it describes begins, so only the last can be torn, and it is ignored.
"""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from natron.errors import CommandError

if TYPE_CHECKING:
    from natron.config import Config

VERSION = 1
MOST_RECORDS = 50
MOST_LOGS = 500
_LOG_PARTS = ("log", "data", "undone")

encode = json.JSONEncoder(separators=(",", ":"), default=str, check_circular=False).encode


def open_private(path: str, flags: int = os.O_APPEND) -> int:
    return os.open(path, os.O_WRONLY | os.O_CREAT | flags, 0o600)


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def write_lines(path: str, *values: Any, flags: int = os.O_APPEND) -> None:
    descriptor = open_private(path, flags)
    try:
        write_all(descriptor, "".join(f"{encode(value)}\n" for value in values).encode())
    finally:
        os.close(descriptor)


def read_lines(path: str) -> Iterator[Any]:
    """The whole lines of a file that may be missing."""
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
        for number, line in enumerate(file, 1):
            if not line.endswith(b"\n"):
                return
            try:
                value = json.loads(line)
            except ValueError:
                raise CommandError(f"{path}:{number}: The journal is damaged", hint="Delete that file") from None
            if number == 1 and isinstance(value, dict) and value.get("version", VERSION) > VERSION:
                raise CommandError(f"{path} was written by a newer Natron", hint="Upgrade Natron to read it")
            yield value


class Entry(NamedTuple):
    """The files of one run. A job that runs states several times has several."""

    stem: str
    parts: set[str]

    @property
    def ids(self) -> list[str]:
        """Its job's id, then that of its roll-out if it has one."""
        return os.path.basename(self.stem).split("-")[1:]

    @property
    def started(self) -> float:
        return int(os.path.basename(self.stem).partition("-")[0]) / 1e9

    def path(self, part: str) -> str:
        return f"{self.stem}.{part}"

    def head(self) -> dict[str, Any] | None:
        """None for a run that was killed before it had written anything."""
        return next(read_lines(self.path("run")), None) or next(read_lines(self.path("log")), None)

    def states(self) -> list[dict[str, Any]]:
        return [state for line in read_lines(self.path("run")) if isinstance(line, list) for state in line]

    def is_undone(self) -> bool:
        return "undone" in self.parts and any("done" in line for line in read_lines(self.path("undone")))


class Shelf:
    def __init__(self, opts: Config) -> None:
        self.folder = os.path.join(opts.paths.state, "journal")
        self.capacity = int(float(opts["journal_max_mb"]) * (1 << 20))
        self.lifetime = float(opts["journal_keep_days"]) * 86400

    def new_entry(self, *ids: Any) -> Entry:
        names = [str(time.time_ns()), *(str(each) for each in ids if str(each).isdecimal() and len(str(each)) < 40)]
        return Entry(os.path.join(self.folder, "-".join(names)), set())

    def entries(self) -> list[Entry]:
        """Newest first."""
        found: dict[str, set[str]] = {}
        with contextlib.suppress(FileNotFoundError):
            for name in os.listdir(self.folder):
                stem, _, part = name.partition(".")
                if stem.replace("-", "").isdecimal() and stem[0] != "-":
                    found.setdefault(stem, set()).add(part)
        return [Entry(f"{self.folder}/{stem}", found[stem]) for stem in sorted(found, reverse=True)]

    def prune(self, spared: Entry) -> None:
        """Drop the oldest runs until the bounds hold. Records have a quarter of the room, and logs the rest."""
        entries, oldest = self.entries(), time.time() - self.lifetime
        for parts, most, room in (
            (("run", "live"), MOST_RECORDS, self.capacity // 4),
            (_LOG_PARTS, MOST_LOGS, self.room_for_logs),
        ):
            for entry in entries:
                if paths := [entry.path(part) for part in parts if part in entry.parts]:
                    most -= 1
                    room -= sum(map(_size, paths))
                    if (most < 0 or room < 0 or entry.started < oldest) and entry.stem != spared.stem:
                        for path in paths:
                            discard(path)

    @property
    def room_for_logs(self) -> int:
        return self.capacity - self.capacity // 4


def discard(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except FileNotFoundError:
        return 0
