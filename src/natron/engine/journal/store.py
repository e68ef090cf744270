"""The journal's folder: its files, their format and their bounds.

A run's files are named `TICK-JID[-ROLLOUT]`, and hold one JSON value a line:

    .run     the head, then the states: written when the run ends
    .log     the head, a line before and a line after each change, and at the end a checksum of all that
    .data    the old contents that the log points into, end to end (not JSON)
    .open    empty, and locked while the log is being written: a run that was killed leaves it behind
    .undone  what `undo` has done about the run so far

TICK is that of the run before, plus the nanoseconds that have certainly passed since. So a wrong time of day neither
reorders runs nor ages them.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import time
from typing import TYPE_CHECKING, Any, NamedTuple, NotRequired, Required, TypedDict, cast

from natron.engine.journal.clock import Moment, certain_age
from natron.errors import CommandError
from natron.host.temporaries import discard

if TYPE_CHECKING:
    from natron.config import Config

VERSION = 1
MOST_RECORDS = 50
MOST_LOGS = 500
_LOG_PARTS = ("log", "data", "open", "undone")
_HEAD = {"jid": str, "fun": str, "started": float}

encode = json.JSONEncoder(separators=(",", ":"), default=str, check_circular=False).encode


def open_private(path: str, flags: int = os.O_APPEND) -> int:
    return os.open(path, os.O_WRONLY | os.O_CREAT | flags, 0o600)


def write_all(descriptor: int, data: bytes, offset: int) -> None:
    end = offset + len(data)
    while data:
        data = data[os.pwrite(descriptor, data, end - len(data)) :]


def write_lines(path: str, *values: Any) -> None:
    """Append all of them, or on a full disk none."""
    descriptor = open_private(path)
    size = os.fstat(descriptor).st_size
    try:
        write_all(descriptor, "".join(f"{encode(value)}\n" for value in values).encode(), size)
    except OSError:
        os.ftruncate(descriptor, size)
        raise
    finally:
        os.close(descriptor)


def read_lines(path: str, most: int | None = None) -> list[Any]:
    """The lines of a file that may be missing, up to the first that is torn or damaged."""
    values: list[Any] = []
    with contextlib.suppress(OSError, ValueError, RecursionError), open(path, "rb") as file:
        while len(values) != most and (line := file.readline()).endswith(b"\n"):
            values.append(json.loads(line))
    return values


class Head(Moment):
    """The first line of a run's record and of its log."""

    version: int
    jid: str
    rollout: str | None
    fun: str
    user: NotRequired[str]
    undoes: str | None
    """For an undo, the job that it takes back."""
    ended: NotRequired[float]
    interrupted: NotRequired[bool]
    stopped: NotRequired[str | None]
    """Why the run's later changes were not recorded."""
    sealed: NotRequired[bool]
    """Whether a whole log ends in a checksum."""


class RecordedState(TypedDict, total=False):
    """How one state went. Keys that have their usual value are left out."""

    tag: Required[str]
    sls: Required[str | None]
    start: Required[float]
    """Microseconds into the run."""
    duration: Required[float]
    result: bool | None
    ran: bool
    comment: str
    reason: str
    causes: list[str]
    needs: list[str]
    changed: bool
    opaque: str | bool | None
    """Why its change cannot be taken back. Release 1.0.0 stored only whether."""
    reversible: bool
    paths: list[str]


class Note(TypedDict, total=False):
    """A line of `.undone`. `began`, `paused` and `done` give the undo's job."""

    began: str
    paused: str
    done: str
    left: list[dict[str, str]]
    """The steps that an undo which is `done` could not take."""
    reversed: int
    """The number of a change whose reversal has been called."""


class Entry(NamedTuple):
    """The files of one run. A job that runs states several times has several."""

    stem: str
    parts: set[str]

    @property
    def ids(self) -> list[str]:
        """Its job's id, then that of its roll-out if it has one."""
        return os.path.basename(self.stem).split("-")[1:]

    @property
    def tick(self) -> int:
        return int(os.path.basename(self.stem).partition("-")[0])

    def path(self, part: str) -> str:
        return f"{self.stem}.{part}"

    def stored_head(self, part: str) -> Head | None:
        """The head of the record or of the log, if it is whole."""
        [head] = read_lines(self.path(part), 1) or [None]
        is_whole = isinstance(head, dict) and all(isinstance(head.get(key), kind) for key, kind in _HEAD.items())
        return {"rollout": None, "undoes": None} | head if is_whole and isinstance(head.get("version"), int) else None

    def head(self) -> Head | None:
        """None for a run that has written nothing yet. If no head can be read, the files' name stands in."""
        heads = list(filter(None, map(self.stored_head, ("run", "log"))))
        if known := [head for head in heads if head["version"] <= VERSION]:
            return known[0]
        if heads:
            raise CommandError(f"{self.stem} was written by a newer Natron", hint="Upgrade Natron to read it")
        if "run" not in self.parts and ("log" not in self.parts or ("open" in self.parts and not self.size("log"))):
            return None
        jid, rollout = [*self.ids, None, None][:2]
        return Head(version=VERSION, jid=jid or "", rollout=rollout, fun="a run", started=self.tick / 1e9, undoes=None)

    def states(self) -> list[RecordedState] | None:
        """None if there is no record, or it is damaged."""
        lines = read_lines(self.path("run"))
        states: list[Any] = lines[1] if len(lines) == 2 and isinstance(lines[1], list) else [None]
        is_whole = all(isinstance(each, dict) and each.keys() >= {"tag", "sls", "start", "duration"} for each in states)
        return states if is_whole else None

    def notes(self) -> list[Note]:
        lines = read_lines(self.path("undone")) if "undone" in self.parts else []
        return [cast(Note, line) for line in lines if isinstance(line, dict)]

    def ending(self) -> Note | None:
        """The note of an undo that did all it could."""
        return next((note for note in self.notes() if "done" in note), None)

    def size(self, part: str) -> int:
        try:
            return os.stat(self.path(part)).st_size
        except FileNotFoundError:
            return 0


class JournalStore:
    def __init__(self, opts: Config) -> None:
        self.folder = os.path.join(opts.paths.state, "journal")
        self.capacity = int(float(opts.journal_max_mb) * (1 << 20))
        self.room_for_logs = self.capacity - self.capacity // 4
        self.room_for_contents = self.room_for_logs * 3 // 4
        """A run's old contents leave a quarter of the room to its log."""
        self.largest_file = self.room_for_logs // 3
        """No one file may take more than a quarter of the journal."""
        self.lifetime = float(opts.journal_keep_days) * 86400

    def new_entry(self, *ids: Any) -> Entry:
        tick = time.time_ns()
        for latest in self.entries()[:1]:
            head = latest.stored_head("run") or latest.stored_head("log")
            tick = latest.tick + 1 + (int(certain_age(head) * 1e9) if head else 0)
        names = [str(tick), *(str(each) for each in ids if str(each).isdecimal() and len(str(each)) < 40)]
        return Entry(os.path.join(self.folder, "-".join(names)), set())

    def entries(self) -> list[Entry]:
        """Newest first."""
        found: dict[str, set[str]] = {}
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            for name in os.listdir(self.folder):
                stem, _, part = name.partition(".")
                if stem.replace("-", "").isdecimal() and stem[0] != "-":
                    found.setdefault(stem, set()).add(part)
        order = sorted(found, key=lambda stem: (int(stem.partition("-")[0]), stem), reverse=True)
        return [Entry(f"{self.folder}/{stem}", found[stem]) for stem in order]

    def prune(self, spared: Entry) -> None:
        """Drop the oldest runs until the bounds hold. Records have a quarter of the room, and logs the rest."""
        entries = self.entries()
        for parts, most, room in (
            (("run", "live"), MOST_RECORDS, self.capacity // 4),
            (_LOG_PARTS, MOST_LOGS, self.room_for_logs),
        ):
            for entry in entries:
                if present := [part for part in parts if part in entry.parts]:
                    most -= 1
                    room -= sum(map(entry.size, present))
                    is_due = most < 0 or room < 0 or spared.tick - entry.tick > self.lifetime * 1e9
                    if is_due and entry.stem != spared.stem and not is_running(entry):
                        for part in present:
                            discard(entry.path(part))


def is_running(entry: Entry) -> bool:
    """Whether a run is under way. One that has changed nothing shows only after `LIVE_INTERVAL`."""
    for part in ("open", "live"):
        try:
            with open(entry.path(part), "rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
    return False
