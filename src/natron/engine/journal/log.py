"""A run's log and data files, which are written ahead of each change."""

from __future__ import annotations

import contextlib
import fcntl
import os
import zlib

from natron.engine.journal.store import Entry, Head, encode, open_private, write_all
from natron.host.temporaries import discard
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
            self._open["open"] = open_private(self._entry.path("open"))
            fcntl.flock(self._open["open"], fcntl.LOCK_EX)
        if part not in self._open:
            self._open[part] = open_private(self._entry.path(part), os.O_EXCL)
        return self._open[part]

    def copy(self, chunk: bytes) -> None:
        write_all(self._descriptor("data"), chunk, self.data_size)
        self.data_size += len(chunk)

    def add(self, line: str) -> None:
        text = (f"{line}\n" if self.log_size else f"{encode(self._head)}\n{line}\n").encode()
        descriptor = self._descriptor("log")
        write_all(descriptor, text, self.log_size)
        self.log_size += len(text)
        if self.log_size > self._reserved and self._named:
            with contextlib.suppress(OSError):
                self._reserved = self.log_size + os.pwrite(descriptor, bytes(_AHEAD), self.log_size)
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
