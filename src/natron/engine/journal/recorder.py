"""Writes down one real run: what each change replaces, before it does, and at the end how each state went."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import stat
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from natron.data.sealing import Sealer
from natron.data.secrets import MASK
from natron.engine.journal.clock import moment
from natron.engine.journal.images import (
    KERNEL_FILES,
    Folders,
    Image,
    alike,
    can_copy,
    is_dir,
    read_xattrs,
    real_parent,
    take_image,
)
from natron.engine.journal.log import UNENDED, LogWriter, why_irreversible
from natron.engine.journal.store import VERSION, Head, JournalStore, RecordedState, encode, open_private, write_lines
from natron.errors import CommandError
from natron.host.temporaries import discard
from natron.sdk.plan import Irreversible, Report, Reversal

if TYPE_CHECKING:
    from natron.engine.chunk import Chunk
    from natron.engine.requisites import Result
    from natron.engine.run import Run
    from natron.sdk.context import Context
    from natron.sdk.plan import Footprint, Thing

LIVE_INTERVAL = 0.5
_LARGEST_BEHIND_LINK = _SMALL = 1 << 20
_DISK_RESERVE = 32 << 20
_LONGEST_COMMENT = 500
_ORIGINS = {"file.copy": "source", "file.hardlink": "target"}
"""The argument that names the local file which a state duplicates. If that goes, undo must spare the duplicate."""


class _Begun(NamedTuple):
    number: int
    old: dict[str, Image | None]
    irreversible: str | None
    """Why it does something that nothing takes back."""
    unsaved: set[str]
    """The files whose content it may destroy, and the journal does not hold."""


class Recorder:
    """The engine's `Journal`. A journal that cannot be written, as on a full disk, warns and lets the run go on."""

    def __init__(self, ctx: Context, undoes: str | None = None, *, cautious: bool = False) -> None:
        """With `cautious`, it refuses a change that would destroy what it cannot keep."""
        self._cautious = cautious
        self._ctx = ctx
        self._store = JournalStore(ctx.opts)
        job = ctx.job
        rollout = (job.metadata or {}).get("rollout")
        self.entry = self._store.new_entry(job.jid, rollout)
        rollout, now = str(rollout) if rollout else None, moment()
        self._head = Head(
            version=VERSION,
            jid=job.jid,
            rollout=rollout,
            fun=job.fun,
            user=job.user,
            undoes=undoes,
            started=now["started"],
            uptime=now["uptime"],
            boot=now["boot"],
        )
        self._lock = threading.Lock()
        self._log = LogWriter(self.entry, self._head)
        self._count = 0
        self._is_needed = False
        self._ahead: Sequence[Chunk] = ()
        self._absent: set[str] = set()
        self._begun: dict[int, _Begun] = {}
        self._paths: dict[Chunk, list[str]] = {}
        self._irreversible: dict[Chunk, str] = {}
        self._lost: dict[Chunk, list[str]] = {}
        self._unrecorded: set[Chunk] = set()
        self._reversible: set[Chunk] = set()
        self._folders = Folders()
        self.trouble: str | None = None
        """Why recording stopped."""

    def before(self, chunk: Chunk, footprint: Footprint | None, reversal: Reversal | Irreversible | None) -> None:
        if footprint is None or footprint.writes or reversal:
            with self._writing():
                if not self.trouble:
                    self._begin(chunk, footprint, reversal)
            if self.trouble:
                self._unrecorded.add(chunk)
            if self._cautious and footprint and not self.holds_all(chunk) and any(map(_holds_data, footprint.writes)):
                self.after(chunk, footprint, Report(result=False))
                raise CommandError(f"The journal cannot keep what is there now: {self.trouble or 'it is too large'}")

    def holds_all(self, chunk: Chunk) -> bool:
        """Whether the journal has the content of every file that the change now beginning may destroy."""
        return not self.trouble and id(chunk) in self._begun and not self._begun[id(chunk)].unsaved

    def after(self, chunk: Chunk, footprint: Footprint | None, report: Report) -> None:
        with self._writing():
            if (begun := self._begun.pop(id(chunk), None)) is None:
                return
            folders, new = self._folders, {}
            if not begun.old or any(map(is_dir, begun.old.values())):
                folders.clear()
            for path, old in begun.old.items():
                image = take_image(path, folders.lstat(path), content=not old or old.identity is not None)
                if not alike(old, image):
                    new[path] = image and image[:4]
                    if path in begun.unsaved and not (old and image and image.has_content_of(old)):
                        self._lost.setdefault(chunk, []).append(path)
            effective = bool(report.changes) or report.result is not False
            if begun.irreversible and report.changes:
                self._irreversible[chunk] = begun.irreversible
            self._paths.setdefault(chunk, []).extend(new)
            line = {"end": begun.number, "new": new, "effective": effective, "reported": bool(report.changes)}
            self._log.add(encode(line))

    def _sealed_arguments(self, reversal: Reversal, chunk: Chunk) -> dict[str, Any]:
        """What a secret replaces is likely to be one too."""
        secrets, sealer = self._ctx.secrets, Sealer(self._ctx.opts.paths.pki)
        real = {"args": list(reversal.args), "kwargs": dict(reversal.kwargs or {})}
        masked = secrets.redact_call(reversal.function, reversal.args, dict(reversal.kwargs or {}))
        if masked == tuple(real.values()) and not secrets.found_in(chunk.low):
            return {}
        return {key: sealer.seal_values(value, None) for key, value in real.items()}

    def _begin(self, chunk: Chunk, footprint: Footprint | None, reversal: Reversal | Irreversible | None) -> None:
        if not self._count:
            self._ctx.opts.paths.ensure(self._store.folder)
        self._count += 1
        things = [thing for thing in (footprint.writes if footprint else ()) if thing.kind not in ("file", "dir")]
        old = self._save(footprint) if footprint and len(things) < len(footprint.writes) else {}
        redact, low = self._ctx.secrets.redact, chunk.low
        reason = redact(why_irreversible(footprint, reversal))
        line = {"begin": self._count, "at": time.time(), "old": old, "things": things, "opaque": bool(reason)}
        line |= {"state": redact(str(low["__id__"])), "sls": low.get("__sls__"), "function": chunk.function}
        line["tag"] = redact(chunk.tag)
        if reason:
            line["reason"] = reason
        elif isinstance(reversal, Reversal):
            fields = reversal._replace(description=redact(reversal.description))._asdict()
            line["reversal"] = fields | self._sealed_arguments(reversal, chunk)
        moves = [(real_parent(source), real_parent(path)) for source, path in (footprint.moves if footprint else ())]
        if moves:
            line["moves"] = moves
        if origin := low.get(_ORIGINS.get(chunk.function, "")):
            line["copied"] = os.path.realpath(os.path.expanduser(str(origin))), real_parent(str(low["name"]))
        text = encode(line)
        if self._log.log_size + self._log.data_size + len(text) > self._store.room_for_logs:
            raise OSError(errno.EDQUOT, "the run changed more than journal_max_mb has room for")
        self._log.add(text)
        if "reversal" in line:
            self._reversible.add(chunk)
        if old or "reversal" in line:
            self._sync(old if not reversal and not any(old.values()) else ())
            self._is_needed = True
        self._begun[id(chunk)] = _Begun(self._count, old, reason, _unsaved(old, moves))

    def _sync(self, new_paths: Collection[str]) -> None:
        """Put the line on disk. One sync serves all the states that only create the path that they name."""
        if new_paths and self._absent.issuperset(new_paths):
            self._absent.difference_update(new_paths)
            return
        if new_paths and self._ahead:
            names = (str(chunk.low["name"]) for chunk in self._ahead if chunk.low["state"] == "file")
            self._absent = {name for name in names if os.path.isabs(name) and not os.path.lexists(name)}
            self._ahead = ()
            self._log.add(encode({"absent": sorted(self._absent)}))
        self._log.sync()

    def _save(self, footprint: Footprint) -> dict[str, Image | None]:
        folders, old = self._folders, {}
        for path, content in _touched(footprint, folders).items():
            found = folders.lstat(path)
            if found is None or not content:
                old[path] = take_image(path, found, content=False)
                continue
            offset = self._log.data_size if self._can_save(path, found) else None
            image = take_image(path, found, copy=None if offset is None else self._log.copy)
            old[path] = image and image._replace(offset=offset, xattrs=read_xattrs(path))
        return old

    def _can_save(self, path: str, found: os.stat_result) -> bool:
        """Beyond its first MiB, the journal leaves room on the disk for the changes themselves."""
        room, size = self._store.room_for_contents - self._log.data_size, found.st_size
        if not stat.S_ISREG(found.st_mode) or size > min(self._store.largest_file, room):
            return False
        if size + self._log.data_size > _SMALL:
            disk = os.statvfs(self._store.folder)
            if disk.f_bavail * disk.f_frsize < size + _DISK_RESERVE:
                return False
        return can_copy(path, found)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except OSError as error:
                place = error.filename or (self._store.folder if error.errno != errno.EDQUOT else None)
                self.trouble = self.trouble or (f"{place}: " if place else "") + str(error.strerror)
                with contextlib.suppress(OSError):
                    self._log.stop(self.trouble)

    def follow(self, run: Run) -> dict[str, Result]:
        """Execute a run and record it. Each state whose change the journal does not hold gets a warning."""
        self._ahead = run.chunks
        with self._showing_position(run):
            try:
                results = run.execute()
            except BaseException:
                self._head["interrupted"] = True
                raise
            finally:
                self.close(self._describe(run))
        for tag, result in zip(run.results, results.values(), strict=False):
            if result["changes"] and tag in run.started and (reason := self._why_not_held(run.started[tag][0])):
                result.setdefault("warnings", []).append(self._ctx.secrets.redact(f"This cannot be undone: {reason}"))
        return results

    def _why_not_held(self, chunk: Chunk) -> str | None:
        if chunk in self._unrecorded:
            return f"the journal stopped: {self.trouble}"
        if (lost := self._lost.get(chunk)) and not chunk.low.get("no_log"):
            others = f" and {len(lost) - 1} more" if lost[1:] else ""
            return f"the journal had no room for the old content of {lost[0]}{others}, or could not read it"
        return None

    def close(self, states: list[RecordedState]) -> None:
        """A run of commands alone keeps no log, unless it did not end."""
        is_sealed = is_recorded = False
        keep = bool(self._log.log_size) and (self._is_needed or bool(self._begun))
        with self._writing():
            if keep:
                self._log.seal(self.trouble)
                is_sealed = True
        with self._writing():
            head = self._head | {"ended": time.time(), "stopped": self.trouble}
            write_lines(self._place_for("run"), head, states)
            is_recorded = True
        with self._writing():
            # An empty record still shows that a run came after the others, so `last` does not mean one of those.
            if not is_recorded and not any(state.get("changed") for state in states):
                discard(self.entry.path("run"))
            self._log.close(keep=keep, is_sealed=is_sealed)
            self._store.prune(self.entry)

    def _place_for(self, part: str) -> str:
        self._ctx.opts.paths.ensure(self._store.folder)
        return self.entry.path(part)

    def _describe(self, run: Run) -> list[RecordedState]:
        states, secrets = [], self._ctx.secrets
        began = self._head["started"]
        for tag, (chunk, start) in run.started.items():
            unended = {"result": None, "changes": id(chunk) in self._begun, "duration": 0.0, "comment": UNENDED}
            result = run.results.get(tag, unended)
            offset = int((start - began) * 1e6)
            state = RecordedState(tag=tag, sls=chunk.low.get("__sls__"), start=offset, duration=result["duration"])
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
                state |= {"changed": True, "opaque": self._irreversible.get(chunk, False)}
                if chunk in self._unrecorded:
                    state["opaque"] = self._why_not_held(chunk)
                if chunk in self._reversible:
                    state["reversible"] = True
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
            with contextlib.suppress(OSError), open(open_private(self._place_for("live")), "wb", buffering=0) as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                shown = None
                while not over.is_set():
                    tags = list(run.started)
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


def _holds_data(thing: Thing) -> bool:
    return thing.kind == "file" and os.path.isfile(thing.name)


def _unsaved(old: dict[str, Image | None], moves: list[tuple[str, str]]) -> set[str]:
    moved = tuple(f"{source}/" for source, _ in moves)
    return {
        path
        for path, image in old.items()
        if image and image.kind == stat.S_IFREG and image.identity is not None and image.offset is None
        if not f"{path}/".startswith((*moved, *KERNEL_FILES))
    }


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
