"""Writes down one real run: what each change replaces, before it does, and at the end how each state went."""

from __future__ import annotations

import contextlib
import os
import stat
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from natron.data.secrets import MASK
from natron.engine.journal.images import Folders, Image, alike, can_copy, is_dir, read_xattrs, take_image
from natron.engine.journal.shelf import VERSION, Shelf, discard, encode, open_private, write_all, write_lines
from natron.sdk.plan import Irreversible

if TYPE_CHECKING:
    from natron.engine.chunk import Chunk
    from natron.engine.requisites import Result
    from natron.engine.run import Run
    from natron.sdk.context import Context
    from natron.sdk.plan import Footprint, Report, Reversal

LIVE_INTERVAL = 0.5
_LARGEST_BEHIND_LINK = 1 << 20
_DISK_RESERVE = 32 << 20
_LONGEST_COMMENT = 500


class _Begun(NamedTuple):
    number: int
    old: dict[str, Image | None]
    is_opaque: bool
    """Whether it does something that nothing takes back."""


class Recorder:
    """The engine's `Journal`. A journal that cannot be written, as on a full disk, warns and lets the run go on."""

    def __init__(self, ctx: Context, undoes: str | None = None) -> None:
        self._ctx = ctx
        self._shelf = Shelf(ctx.opts)
        job = ctx.job
        rollout = (job.metadata or {}).get("rollout")
        self.entry = self._shelf.new_entry(job.jid, rollout)
        self._head: dict[str, Any] = {"version": VERSION, "jid": job.jid, "rollout": rollout and str(rollout)}
        self._head |= {"fun": job.fun, "user": job.user, "started": time.time(), "undoes": undoes}
        self._lock = threading.Lock()
        self._log: int | None = None
        self._data: int | None = None
        self._unwritten: list[Any] = [self._head]
        self._log_size = self._data_size = self._count = 0
        self._begun: dict[int, _Begun] = {}
        self._paths: dict[Chunk, list[str]] = {}
        self._opaque: set[Chunk] = set()
        self._folders = Folders()
        self.trouble: str | None = None
        """Why recording stopped."""

    def before(self, chunk: Chunk, footprint: Footprint | None, reversal: Reversal | Irreversible | None) -> None:
        with self._writing():
            if not self.trouble and (footprint is None or footprint.writes or reversal):
                self._begin(chunk, footprint, reversal)

    def after(self, chunk: Chunk, footprint: Footprint | None, report: Report) -> None:
        with self._writing():
            if (begun := self._begun.pop(id(chunk), None)) is None or self.trouble:
                return
            folders, new = self._folders, {}
            if not begun.old or any(map(is_dir, begun.old.values())):
                folders.clear()
            for path, old in begun.old.items():
                image = take_image(path, folders.lstat(path), content=not old or old.identity is not None)
                if not alike(old, image):
                    new[path] = image and image[:4]
            effective = bool(report.changes) or report.result is not False
            if begun.is_opaque and report.changes:
                self._opaque.add(chunk)
            self._paths.setdefault(chunk, []).extend(new)
            self._add({"end": begun.number, "new": new, "effective": effective, "reported": bool(report.changes)})

    def _begin(self, chunk: Chunk, footprint: Footprint | None, reversal: Reversal | Irreversible | None) -> None:
        writes = footprint.writes if footprint else ()
        things = [thing for thing in writes if thing.kind not in ("file", "dir")]
        old = self._save(footprint) if footprint and len(things) < len(writes) else {}
        self._count += 1
        is_opaque = isinstance(reversal, Irreversible) if reversal else not footprint or bool(things)
        begun = self._begun[id(chunk)] = _Begun(self._count, old, is_opaque)
        redact, low = self._ctx.secrets.redact, chunk.low
        line = {"begin": begun.number, "at": time.time(), "old": old, "things": things, "opaque": begun.is_opaque}
        line |= {"state": redact(str(low["__id__"])), "sls": low.get("__sls__"), "function": chunk.function}
        if isinstance(reversal, Irreversible):
            line["reason"] = redact(reversal.reason)
        elif reversal:
            line["reversal"] = reversal._replace(description=redact(reversal.description))._asdict()
        self._add(line, needed=bool(old or reversal))

    def _save(self, footprint: Footprint) -> dict[str, Image | None]:
        folders, old = self._folders, {}
        for path, content in _touched(footprint, folders).items():
            found = folders.lstat(path)
            if found is None or not content:
                old[path] = take_image(path, found, content=False)
                continue
            offset = self._data_size if self._can_save(path, found) else None
            image = take_image(path, found, copy=None if offset is None else self._copy)
            old[path] = image and image._replace(offset=offset, xattrs=read_xattrs(path))
        return old

    def _can_save(self, path: str, found: os.stat_result) -> bool:
        """Contents leave a quarter of the room to the log, and no one file takes more than a third."""
        room, size = self._shelf.room_for_logs, found.st_size
        if not stat.S_ISREG(found.st_mode) or size > min(room // 3, room * 3 // 4 - self._data_size):
            return False
        if self._data is None:
            self._data = self._open("data")
        if size > _LARGEST_BEHIND_LINK:
            disk = os.fstatvfs(self._data)
            if disk.f_bavail * disk.f_frsize < size + _DISK_RESERVE:
                return False
        return can_copy(path, found)

    def _copy(self, chunk: bytes) -> None:
        assert self._data is not None
        write_all(self._data, chunk)
        self._data_size += len(chunk)

    def _open(self, part: str) -> int:
        self._ctx.opts.paths.ensure(self._shelf.folder)
        return open_private(self.entry.path(part))

    def _add(self, line: dict[str, Any], needed: bool = False) -> None:
        """Lines wait in memory until there is something to take back, so a run of commands writes no log."""
        self._unwritten.append(line)
        if self._log is None:
            if not needed:
                return
            self._log = self._open("log")
        text = "".join(f"{encode(each)}\n" for each in self._unwritten).encode()
        self._unwritten.clear()
        self._log_size += len(text)
        if self._log_size + self._data_size > self._shelf.room_for_logs and "begin" in line:
            self.trouble = "the run changed more than journal_max_mb has room for"
            head = f"{encode(self._head)}\n" if self._log_size == len(text) else ""
            text = f"{head}{encode({'stopped': self.trouble})}\n".encode()
        write_all(self._log, text)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except OSError as error:
                self.trouble = self.trouble or (f"{error.filename}: " if error.filename else "") + str(error.strerror)

    def follow(self, run: Run) -> dict[str, Result]:
        """Execute a run and record it."""
        with self._showing_position(run):
            try:
                results = run.execute()
            finally:
                self.close(self._describe(run))
        if self.trouble and (changed := [result for result in results.values() if result["changes"]]):
            warning = f"This run cannot be wholly undone, because the journal stopped: {self.trouble}"
            changed[-1].setdefault("warnings", []).append(warning)
        return results

    def close(self, states: list[dict[str, Any]]) -> None:
        with self._writing():
            for descriptor in (self._data, self._log):
                if descriptor is not None:
                    try:
                        if self._data_size:  # Once a run: a kill loses nothing, and only a power cut needs this.
                            os.fsync(descriptor)
                    finally:
                        os.close(descriptor)
        with self._writing():
            self._ctx.opts.paths.ensure(self._shelf.folder)
            write_lines(self.entry.path("run"), self._head | {"ended": time.time(), "stopped": self.trouble}, states)
        with self._writing():
            self._shelf.prune(self.entry)

    def _describe(self, run: Run) -> list[dict[str, Any]]:
        """Keys that have their usual value are left out; `history` fills them in."""
        states, secrets = [], self._ctx.secrets
        began = self._head["started"]
        for tag, (chunk, start) in run.turns.items():
            if (result := run.results.get(tag)) is None:
                continue
            state = {"tag": tag, "sls": result["__sls__"], "start": int((start - began) * 1e6)}
            state["duration"] = result["duration"]
            ran, reason, causes = run.why[tag]
            if result["result"] is not True or not ran:
                comment = secrets.redact(str(result["comment"]))[:_LONGEST_COMMENT]
                state |= {
                    "result": result["result"],
                    "ran": ran,
                    "comment": MASK if chunk.low.get("no_log") else comment,
                }
            if reason != "order":
                state |= {"reason": reason, "causes": [cause.tag for cause in causes]}
            if chunk.needs:
                state["needs"] = [each.tag for each in chunk.waits_for()]
            if result["changes"]:
                state |= {"changed": True, "opaque": chunk in self._opaque}
            if paths := self._paths.pop(chunk, None):
                state["paths"] = paths[:1000]
            states.append(state)
        return secrets.redact(states)

    @contextlib.contextmanager
    def _showing_position(self, run: Run) -> Iterator[None]:
        """Keep a slow run's position in a locked file for `natron watch`. From a thread, it costs states nothing."""
        over, path = threading.Event(), self.entry.path("live")

        def show() -> None:
            if over.wait(LIVE_INTERVAL):
                return
            import fcntl

            with contextlib.suppress(OSError), open(self._open("live"), "wb", buffering=0) as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                shown = None
                while not over.is_set():
                    tags = list(run.turns)
                    position = {"tag": "".join(tags[-1:]), "number": len(tags) - 1, "total": len(run.chunks)}
                    if position != shown:
                        file.truncate(0)
                        file.write(f"{encode(self._ctx.secrets.redact(position))}\n".encode())
                        shown = position
                    over.wait(LIVE_INTERVAL)
                discard(path)

        thread = threading.Thread(target=show, daemon=True)
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()


def _touched(footprint: Footprint, folders: Folders) -> dict[str, bool]:
    """The paths that a change may alter, spelt with no link on the way, and whether their content may change."""
    named = {
        os.path.abspath(name): name not in footprint.intact
        for kind, name in footprint.writes
        if kind in ("file", "dir")
    }
    paths: dict[str, bool] = {}
    for path, content in named.items():
        folder, name = os.path.split(path)
        spellings = [path]
        if not folders[folder]:
            spellings = [os.path.join(os.path.realpath(folder), name)]
            spellings += _if_link_is_replaced(path, named)
        if os.path.islink(path) and os.path.isfile(path) and os.path.getsize(path) <= _LARGEST_BEHIND_LINK:
            spellings.append(os.path.realpath(path))  # The change may write through it.
        for spelling in spellings:
            paths[spelling] = content or paths.get(spelling, False)
    return paths


def _if_link_is_replaced(path: str, named: dict[str, bool]) -> list[str]:
    """Where `path` lands if the same change first puts a folder in the place of a link that leads to it."""
    outermost, folder = None, os.path.dirname(path)
    while folder in named and folder != "/":
        outermost, folder = folder, os.path.dirname(folder)
    return [os.path.realpath(folder).rstrip("/") + path.removeprefix(folder.rstrip("/"))] if outermost else []
