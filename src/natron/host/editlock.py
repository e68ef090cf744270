"""Keeps apart the jobs and parallel states that read, change and write the same things, so that no update is lost."""

from __future__ import annotations

import contextlib
import fcntl
import os
import time
from _thread import get_ident
from collections.abc import Iterator
from contextvars import ContextVar

from natron.errors import RefusedError

PATIENCE = 300
"""Seconds. A holder that waits for a command which itself wants the lock would otherwise wait for ever."""
_holders: set[tuple[str, int, int]] = set()
noted_reads: ContextVar[dict[str, bytes | None] | None] = ContextVar("noted_reads", default=None)
"""By real path, the files that the current edit has read."""


class one_edit:  # Every state enters it, and a generator would cost several times as much.
    """Other programs do not take the lock. So inside, a file that was read is written only if it is still as read."""

    def __enter__(self) -> None:
        self._token = noted_reads.set({})

    def __exit__(self, *raised: object) -> None:
        noted_reads.reset(self._token)


class EditLock:
    """One lock for all of a minion's processes and threads. A thread that holds it may take it again.

    It is held on a folder, so it works on a full disk. Each holder stamps the folder, by which one who looked without
    the lock can tell whether anything has been edited since.
    """

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._own: dict[int, set[int]] = {}
        """By thread, the folder's stamps since the last edit by anyone else."""

    def stamp(self) -> int:
        """A value that differs once someone has held the lock."""
        return os.stat(self._folder).st_mtime_ns

    def others_edited_since(self, stamp: int) -> bool:
        """To be asked while it is held."""
        return stamp not in self._own.get(get_ident(), ())

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        holder = self._folder, os.getpid(), get_ident()
        if holder in _holders:
            yield
            return
        descriptor = os.open(self._folder, os.O_RDONLY)
        try:
            _wait_for(descriptor)
            _holders.add(holder)
            own = self._own.setdefault(get_ident(), set())
            if (found := self.stamp()) not in own:
                own.clear()
                own.add(found)
            try:
                yield
            finally:
                with contextlib.suppress(OSError):  # The kernel's own "now" is too coarse to tell two holders apart.
                    os.utime(descriptor, ns=(time.time_ns(),) * 2)
                    own.add(self.stamp())
        finally:
            _holders.discard(holder)
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # A forked child may still have it open.
            os.close(descriptor)


def _wait_for(descriptor: int) -> None:
    deadline, pause = time.monotonic() + PATIENCE, 0.001
    while True:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise RefusedError(
                    f"Another job has been editing this machine for {PATIENCE} seconds, so nothing was changed",
                    hint="saltutil.running lists the jobs",
                ) from None
            time.sleep(pause := min(pause * 1.5, 0.05))
