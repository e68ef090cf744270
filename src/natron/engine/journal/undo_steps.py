"""Works out what undoing a run takes, and what stands in the way. It changes nothing."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from natron.data.secrets import MASK
from natron.engine.journal.history import Log, Logged, read_log, split_tag
from natron.engine.journal.images import Folders, Image, alike, is_dir, take_image
from natron.engine.journal.log import UNDECLARED
from natron.engine.journal.moves import Moves
from natron.engine.journal.restoring import Original
from natron.engine.journal.store import Entry, JournalStore
from natron.host.access import group_name, octal, user_name
from natron.host.temporaries import is_temporary

CUT_OFF_GRACE = 60
"""What a killed change left is unknown, so a path altered within this many seconds of its start counts as its work."""

Outcome = Literal["pending", "done", "edited", "irreversible", "failed"]
_KINDS = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


@dataclass
class Step:
    """One path to put back, one call to make, or one change that must stay."""

    action: Literal["restore", "move", "remove", "call", "none"]
    name: str
    state: str
    detail: str = ""
    outcome: Outcome = "pending"
    reason: str = ""
    change: Logged | None = None
    original: Original | None = None
    now: Image | None = None
    """What is at the path."""
    holder: str | None = None
    """Where the run left what was at this path. That place is not touched until it is back here."""

    @property
    def is_last(self) -> bool:
        return bool(self.change and self.change.reversal and self.change.reversal.last)

    def stop(self, outcome: Outcome, reason: str) -> Step:
        self.outcome, self.reason = outcome, reason
        return self

    def as_data(self) -> dict[str, str]:
        return {key: getattr(self, key) for key in ("action", "name", "state", "detail", "outcome", "reason")}


class UndoPlanner:
    def __init__(self, store: JournalStore, entries: list[Entry]) -> None:
        self._store = store
        self._entries = entries
        self._logs = [read_log(entry) for entry in entries]
        self.changes = [change for log in self._logs for change in log.changes]
        notes = [(entry.stem, line) for entry in entries for line in entry.notes()]
        self._reversed = {(stem, line["reversed"]) for stem, line in notes if "reversed" in line}
        self.was_cut_off = bool(notes) and "paused" not in notes[-1][1]
        """Whether an earlier undo of this run was killed."""
        self._folders = Folders()
        self._history: dict[str, list[Logged]] = {}
        for change in self.changes:
            for path in change.paths:
                self._history.setdefault(path, []).append(change)

    def steps(self) -> list[Step]:
        """The run backwards. A path goes straight to what it first was, at the place of its first change."""
        steps: list[Step] = []
        for change in reversed(self.changes):
            if step := self._for_reversal(change):
                steps.append(step)
            first = [path for path in change.paths if self._history[path][0] is change]
            steps += filter(None, map(self._for_path, sorted(first)))
        paths = {step.name: step for step in steps if step.original}
        self._find_contents(paths)
        self._check_folders(list(paths.values()))
        last = {step.name: step for step in steps if step.is_last}
        unlogged = [
            step for entry, log in zip(self._entries, self._logs, strict=True) for step in _unlogged(entry, log)
        ]
        staying = {(step.name, step.state, step.reason): step for step in (*steps, *unlogged) if step.action == "none"}
        in_turn = [step for step in steps if step.action != "none" and not step.is_last]
        return [*in_turn, *last.values(), *staying.values()]

    def _for_reversal(self, change: Logged) -> Step | None:
        if change.opaque and change.reported:
            reason = change.reason or UNDECLARED
            return Step("none", change.function, change.state).stop("irreversible", reason)
        if not change.reversal or not change.effective or (change.entry.stem, change.number) in self._reversed:
            return None
        step = Step("call", change.reversal.description, change.state, change=change)
        if change.new is None:
            return step.stop("irreversible", "the run was cut off here, so the change may not have been made")
        for kind, name in () if step.is_last else change.things:
            if jid := self._changed_later.get((kind, name)):
                return step.stop("edited", f"job {jid} has changed the {kind} {name} since")
        return step

    def _for_path(self, path: str) -> Step | None:
        changes = self._history[path]
        original = _original(path, changes)
        old, found = original.image, self._folders.lstat(path)
        now = take_image(path, found, content=not old or old.identity is not None)
        if alike(old, now):
            return None
        step = Step("restore" if old else "remove", path, changes[0].state, _difference(old, now), original=original)
        step.now = now
        last = changes[-1]
        if last.new is None:
            is_runs_work = found is None or found.st_ctime <= last.at + CUT_OFF_GRACE
            is_runs_work = is_runs_work and ("file", path) not in self._changed_later
        else:
            is_runs_work = alike(last.new[path], now) or (self.was_cut_off and now is None)
        if is_runs_work:
            source = self._lost_source(path, last) if now and now.kind == stat.S_IFREG else None
            return step.stop("edited", f"it may be the only copy, since {source} has gone") if source else step
        by = f" by job {jid}" if (jid := self._changed_later.get(("file", path))) else ""
        return step.stop("edited", f"{'changed' if now else 'removed'}{by} since the run")

    def _lost_source(self, path: str, change: Logged) -> str | None:
        """The file of this machine that `path` was copied from, if something other than the run has removed it."""
        if not change.copied:
            return None
        source, top = change.copied
        origin = source if os.path.isfile(source) else source + path.removeprefix(top)
        return None if os.path.lexists(origin) or not {origin, source}.isdisjoint(self._history) else origin

    def _find_contents(self, steps: dict[str, Step]) -> None:
        """Old content comes back from where the run moved it, else from the journal, else from a copy that it made."""
        moves, holders = Moves(self.changes), set[str]()
        wanting = [
            (step, step.original, old)
            for step in steps.values()
            if step.original and (old := step.original.image) and not is_dir(old)
            if not (step.now and step.now.has_content_of(old))
        ]
        unsaved = []
        for step, original, old in wanting:
            there = steps.get(moves.destination(step.name) or "")
            if there and (there.name in holders or not there.now or there.now.kind != old.kind):
                there = None
            if there and there.outcome == "pending" and _was_moved(old, there.now):
                holders.add(_pair(step, there))
            elif not original.is_saved():
                unsaved.append((step, old, there))
        copies: dict[str | None, list[Step]] = {}
        for step in steps.values() if unsaved else ():
            if step.now and step.now.kind == stat.S_IFREG and step.now.identity and step.name not in holders:
                copies.setdefault(step.now.identity, []).append(step)
        for step, old, there in unsaved:
            if there and there.outcome == "edited":
                if step.outcome == "pending":
                    step.stop("edited", f"it was moved to {there.name}, which has changed since")
                _pair(step, there)
            elif same := copies.get(old.identity):
                _pair(step, same.pop())
            else:
                step.stop("irreversible", _why_unsaved(step, old))
                if there:
                    there.stop("irreversible", f"it is all that is left of {step.name}")

    def _check_folders(self, steps: list[Step]) -> None:
        """A folder can go only if it is emptied, and a path come back only if its folder does."""
        by_path = {step.name: step for step in steps}
        for step in sorted(steps, key=lambda step: step.name, reverse=True):
            path, old = step.name, step.original and step.original.image
            if step.outcome == "irreversible":
                continue
            if self._folders[path] and not is_dir(old):
                inner = [os.path.join(path, name) for name in sorted(os.listdir(path)) if not is_temporary(name)]
                if staying := [
                    each for each in inner if each not in by_path or by_path[each].outcome == "irreversible"
                ]:
                    reason = f"it holds {os.path.basename(staying[0])}, which the journal knows nothing of"
                    step.stop("edited" if old else "irreversible", reason)
            folder = os.path.dirname(path)
            if old and not self._folders[folder] and folder not in by_path:
                step.stop("edited", f"{folder} is no longer a folder")

    @cached_property
    def _changed_later(self) -> dict[tuple[str, str], str]:
        """The latest job to have changed each thing since, leaving out undos and what they took back."""
        later: dict[tuple[str, str], str] = {}
        for entry in reversed(self._store.entries()):
            if entry.tick > self._entries[-1].tick and not entry.ending() and (head := entry.head()):
                for change in () if head.get("undoes") else read_log(entry).changes:
                    later |= {("file", path): head["jid"] for path in change.paths}
                    if change.effective and not (change.reversal and change.reversal.last):
                        later |= dict.fromkeys(change.things, head["jid"])
        return later


def _was_moved(old: Image, now: Image | None) -> bool:
    """A file too large to hash may have got a new time on its way to another file system."""
    if now is None or old.identity is None:
        return False
    return old.identity == now.identity or (old.kind == stat.S_IFREG and "@" in old.identity and old.size == now.size)


def _pair(step: Step, holder: Step) -> str:
    step.action, step.holder, step.detail = "move", holder.name, f"back from {holder.name}"
    if step.outcome == "edited" and holder.outcome == "pending":
        holder.stop("edited", f"it was {step.name}, which has been changed since")
    return holder.name


def _why_unsaved(step: Step, old: Image) -> str:
    if old.identity is None:
        return "it is gone, and the run changed only its owner or mode"
    if old.offset is None or step.original is None:
        return "its old content is not in the journal: it was too large, or could not be read"
    return f"its old content is damaged or missing in {step.original.data}"


def _unlogged(entry: Entry, log: Log) -> Iterator[Step]:
    """What the run did that its log cannot take back. The record, which is a separate file, names the states."""
    states, head = entry.states(), entry.head()
    stopped = (head.get("stopped") if head else None) or log.stopped
    gap = log.damage or (stopped and f"the journal stopped: {stopped}")
    if "log" not in entry.parts and states is None:
        gap = f"{entry.path('run')} is empty or damaged, as when the disk was full, and there is no log"
    if gap:
        yield Step("none", "the rest of the run", "").stop("irreversible", gap)
    logged = {path for change in log.changes for path in change.old}
    listed = {change.state for change in log.changes if change.opaque}
    for state in states or ():
        about = split_tag(state["tag"])
        for path in sorted(set(state.get("paths", ())) - logged):
            reason = gap or (f"{entry.path('log')} is cut short" if "log" in entry.parts else "its journal has expired")
            if MASK not in path or "log" not in entry.parts:
                yield Step("none", path, about["id"]).stop("irreversible", reason)
        if state.get("opaque") and about["id"] not in listed:
            reason = state["opaque"] if isinstance(state["opaque"], str) else UNDECLARED
            yield Step("none", about["function"], about["id"]).stop("irreversible", reason)
        elif state.get("reversible") and "log" not in entry.parts:
            yield Step("none", about["function"], about["id"]).stop("irreversible", "its journal has expired")


def _original(path: str, changes: list[Logged]) -> Original:
    """A change of owner or mode saves no content, but the next change to the file does."""
    first = changes[0].old[path]
    if first and first.identity is None:
        for change in changes[1:]:
            if (image := change.old[path]) and image.kind == first.kind and image.identity is not None:
                image = image._replace(st_mode=first.st_mode, uid=first.uid, gid=first.gid)
                return Original(image, change.entry.path("data"))
    return Original(first, changes[0].entry.path("data"))


def _difference(old: Image | None, now: Image | None) -> str:
    if old is None or now is None or old.kind != now.kind:
        return _KINDS.get((old or now or Image(0, 0, 0)).kind, "special file")
    parts = [] if old.has_content_of(now) else [f"link to {old.identity}" if old.kind == stat.S_IFLNK else "content"]
    if (old.uid, old.gid) != (now.uid, now.gid):
        parts.append(f"owner {user_name(old.uid)}:{group_name(old.gid)}")
    if old.mode != now.mode:
        parts.append(f"mode {octal(old.mode)}")
    return ", ".join(parts)
