"""A run's log and data files: writing them ahead of each change, and reading them back with any damage named."""

from __future__ import annotations

import contextlib
import os
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from natron.engine.journal.clock import moment
from natron.engine.journal.images import Image
from natron.engine.journal.store import Entry, Head, discard, encode, open_private, read_lines, write_all
from natron.sdk.plan import Footprint, Irreversible, Reversal

UNDECLARED = "the journal cannot take back what it did"
"""The reason for a change that gave neither a way back nor a reason, which no built-in state may do."""
UNENDED = "It had begun, and had not ended"
_AHEAD = 32 << 10
"""Zeros written past the log's end. A sync that need not record a new size does not wait for the whole file system."""
_sync = getattr(os, "fdatasync", os.fsync)


def why_irreversible(footprint: Footprint | None, reversal: Reversal | Irreversible | None) -> str | None:
    if reversal:
        return reversal.reason if isinstance(reversal, Irreversible) else None
    is_only_files = footprint and all(thing.kind in ("file", "dir") for thing in footprint.writes)
    return None if is_only_files else UNDECLARED


class LogWriter:
    """The files appear with the first line. The folder must exist."""

    def __init__(self, entry: Entry, head: Head) -> None:
        self._entry = entry
        self._head = head | {"sealed": True}
        self._open: dict[str, int] = {}
        self._checksum = self._synced_data = self._reserved = 0
        self._named: set[str] = set()
        self.log_size = self.data_size = 0

    def _descriptor(self, part: str) -> int:
        if not self._open:
            import fcntl

            self._open["open"] = open_private(self._entry.path("open"))
            fcntl.flock(self._open["open"], fcntl.LOCK_EX)
        if part not in self._open:
            self._open[part] = open_private(self._entry.path(part), os.O_EXCL)
        return self._open[part]

    def copy(self, chunk: bytes) -> None:
        write_all(self._descriptor("data"), chunk)
        self.data_size += len(chunk)

    def add(self, line: str) -> None:
        text = (f"{line}\n" if self.log_size else f"{encode(self._head)}\n{line}\n").encode()
        descriptor = self._descriptor("log")
        os.lseek(descriptor, self.log_size, os.SEEK_SET)
        write_all(descriptor, text)
        if self.log_size + len(text) > self._reserved and self._named:
            with contextlib.suppress(OSError):
                self._reserved = self.log_size + len(text) + os.write(descriptor, bytes(_AHEAD))
        self.log_size += len(text)
        self._checksum = zlib.crc32(text, self._checksum)

    def sync(self) -> None:
        """Make what is written, and the files' names, outlast a power cut."""
        if self.data_size > self._synced_data:
            _sync(self._open["data"])
        _sync(self._open["log"])
        if self._named != self._open.keys():
            folder = os.path.dirname(self._entry.stem)
            for each in (folder,) if self._named else (folder, os.path.dirname(folder)):
                sync_folder(each)
            self._named = set(self._open)
        self._synced_data = self.data_size

    def stop(self, reason: str) -> None:
        """Free what no line points to, since the change itself may need that room, and say that the log ends here."""
        self.data_size = self._synced_data
        for part, size in (("data", self.data_size), ("log", self.log_size)):
            if part in self._open:
                os.ftruncate(self._open[part], size)
        try:
            if self.log_size:
                self.add(encode({"stopped": reason}))
        except OSError:
            discard(self._entry.path("open"))  # It now reads as cut short, even if the run is killed.
            os.ftruncate(self._open["log"], self.log_size)

    def seal(self, stopped: str | None) -> None:
        """End the log, so that a reader can tell a whole one from one that has been cut."""
        self.add(encode({"checksum": self._checksum, "stopped": stopped}))
        os.ftruncate(self._open["log"], self.log_size)
        _sync(self._open["log"])

    def close(self, *, keep: bool, is_sealed: bool) -> None:
        try:
            for part in ("log", "data", "open") if not keep else ("open",) if is_sealed else ():
                if part in self._open:
                    discard(self._entry.path(part))
        finally:
            while self._open:
                os.close(self._open.popitem()[1])


def sync_folder(folder: str) -> None:
    with contextlib.suppress(OSError):  # Some file systems cannot.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@dataclass
class Logged:
    """One change. If the run was cut off during it, `new` is None and any path of `old` may have changed."""

    entry: Entry
    number: int
    at: float
    state: str
    sls: str | None
    function: str
    old: dict[str, Image | None]
    things: list[tuple[str, str]]
    opaque: bool
    reversal: Reversal | None = None
    reason: str | None = None
    """Why it cannot be taken back, if its state said so."""
    tag: str | None = None
    moves: list[tuple[str, str]] = field(default_factory=list)
    copied: tuple[str, str] | None = None
    """From where on this machine, and to where."""
    new: dict[str, Image | None] | None = None
    effective: bool = True
    """False if it failed and reported no change."""
    reported: bool = True

    @property
    def paths(self) -> Iterable[str]:
        return self.old if self.new is None else self.new


class Log(NamedTuple):
    changes: list[Logged]
    stopped: str | None = None
    """Why the run's later changes were not recorded."""
    damage: str | None = None
    """What is wrong with the file. `changes` has only what can still be trusted."""


def read_log(entry: Entry) -> Log:
    if "log" not in entry.parts:
        return Log([])
    path, head = entry.path("log"), entry.stored_head("log")
    try:
        with open(path, "rb") as file:
            *texts, _ = file.read().split(b"\n")
    except OSError as error:
        return Log([], damage=f"{path} cannot be read: {error.strerror}")
    if head is None:
        is_unbegun = not texts and "open" in entry.parts
        return Log([], damage=None if is_unbegun else f"{path} is {'damaged' if entry.size('log') else 'empty'}")
    changes: dict[int, Logged] = {}
    absent: list[str] = []
    stopped, checksum, taken = None, zlib.crc32(texts[0] + b"\n"), 1
    with contextlib.suppress(LookupError, TypeError, ValueError, AttributeError):
        for line in read_lines(path, len(texts))[1:]:
            stopped = line.get("stopped") or stopped
            if "checksum" in line:
                if line["checksum"] != checksum:
                    return Log([], damage=f"{path} is damaged")
                return Log(list(changes.values()), stopped)
            absent += line.get("absent", ())
            _take(entry, line, changes)
            checksum, taken = zlib.crc32(texts[taken] + b"\n", checksum), taken + 1
    damage = None
    if taken < len(texts):
        damage = f"{path} is damaged from line {taken + 1}"
    elif head.get("sealed") and "open" not in entry.parts:
        damage = f"{path} is cut short"
    logged = list(changes.values())
    if absent and logged and head.get("boot") != moment()["boot"]:  # A power cut may have taken the last lines.
        known = {path for change in logged for path in change.old}
        if made := [path for path in absent if path not in known and os.path.lexists(path)]:
            about = len(logged) + 1, logged[-1].at, "a later state", None, "file.managed"
            logged.append(Logged(entry, *about, dict.fromkeys(made), [], opaque=False))
    return Log(logged, stopped, damage)


def _take(entry: Entry, line: dict[str, Any], changes: dict[int, Logged]) -> None:
    if "begin" in line:
        about = line["begin"], float(line["at"]), line["state"], line["sls"], line["function"]
        things = [(kind, name) for kind, name in line["things"]]
        change = Logged(entry, *about, _images(line["old"]), things, line["opaque"])
        change.reversal = Reversal(**line["reversal"]) if "reversal" in line else None
        change.reason, change.tag, change.copied = line.get("reason"), line.get("tag"), line.get("copied")
        change.moves = [(source, path) for source, path in line.get("moves", ())]
        changes[change.number] = change
    elif "end" in line:
        change, new = changes[line["end"]], _images(line["new"])
        if not new.keys() <= change.old.keys():
            raise ValueError
        change.new, change.effective, change.reported = new, line["effective"], line["reported"]
    elif "stopped" not in line and "absent" not in line:
        raise ValueError


def _images(stored: dict[str, list[Any] | None]) -> dict[str, Image | None]:
    return {path: Image(*fields) if fields else None for path, fields in stored.items()}
