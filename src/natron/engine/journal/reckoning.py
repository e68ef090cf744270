"""Works out what undoing a run takes, and what stands in the way. It changes nothing."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from natron.engine.journal.history import Logged, read_changes, split_tag
from natron.engine.journal.images import Folders, Image, alike, is_dir, take_image
from natron.engine.journal.restoring import Original, is_stray
from natron.engine.journal.shelf import Entry, Shelf, read_lines
from natron.system.access import group_name, octal, user_name

CUT_OFF_GRACE = 60
"""What a killed change left is unknown, so a path altered within this many seconds of its start counts as its work."""
UNDECLARED = "the journal cannot take back what it did"
"""The reason for a change that gave neither a way back nor a reason, which no built-in state may do."""

Outcome = Literal["pending", "done", "edited", "irreversible", "failed"]
_KINDS = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


@dataclass
class Step:
    """One path to put back, one call to make, or one change that must stay."""

    action: Literal["restore", "remove", "call", "none"]
    name: str
    state: str
    detail: str = ""
    outcome: Outcome = "pending"
    reason: str = ""
    change: Logged | None = None
    original: Original | None = None

    @property
    def is_last(self) -> bool:
        return bool(self.change and self.change.reversal and self.change.reversal.last)

    def stop(self, outcome: Outcome, reason: str) -> Step:
        self.outcome, self.reason = outcome, reason
        return self

    def as_data(self) -> dict[str, str]:
        return {key: getattr(self, key) for key in ("action", "name", "state", "detail", "outcome", "reason")}


class Reckoning:
    def __init__(self, shelf: Shelf, entries: list[Entry]) -> None:
        self._shelf = shelf
        self._entries = entries
        self.changes = [change for entry in entries for change in read_changes(entry)]
        notes = [(entry.stem, line) for entry in entries for line in read_lines(entry.path("undone"))]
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
        self._check_folders([step for step in steps if step.original])
        last = {step.name: step for step in steps if step.is_last}
        staying = {(step.name, step.state): step for step in (*steps, *self._unlogged()) if step.action == "none"}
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
        if old and not (now and now.has_content_of(old)) and not original.is_saved():
            if old.identity is None:
                return step.stop("irreversible", "it is gone, and the run changed only its owner or mode")
            return step.stop("irreversible", "its old content is not in the journal: too large, unreadable or damaged")
        last = changes[-1]
        if last.new is None:
            is_runs_work = found is None or found.st_ctime <= last.at + CUT_OFF_GRACE
            is_runs_work = is_runs_work and ("file", path) not in self._changed_later
        else:
            is_runs_work = alike(last.new[path], now) or (self.was_cut_off and now is None)
        if is_runs_work:
            return step
        by = f" by job {jid}" if (jid := self._changed_later.get(("file", path))) else ""
        return step.stop("edited", f"{'changed' if now else 'removed'}{by} since the run")

    def _check_folders(self, steps: list[Step]) -> None:
        """A folder can go only if it is emptied, and a path come back only if its folder does."""
        by_path = {step.name: step for step in steps}
        for step in sorted(steps, key=lambda step: step.name, reverse=True):
            path, old = step.name, step.original and step.original.image
            if step.outcome == "irreversible":
                continue
            if self._folders[path] and not is_dir(old):
                inner = [os.path.join(path, name) for name in sorted(os.listdir(path)) if not is_stray(name)]
                if staying := [
                    each for each in inner if each not in by_path or by_path[each].outcome == "irreversible"
                ]:
                    reason = f"it holds {os.path.basename(staying[0])}, which the journal knows nothing of"
                    step.stop("edited" if old else "irreversible", reason)
            folder = os.path.dirname(path)
            if old and not self._folders[folder] and folder not in by_path:
                step.stop("edited", f"{folder} is no longer a folder")

    def _unlogged(self) -> Iterator[Step]:
        for entry in self._entries:
            stopped = [
                line["stopped"] for line in (entry.head() or {}, *read_lines(entry.path("log"))) if line.get("stopped")
            ]
            if stopped:
                yield Step("none", "the rest of the run", "").stop("irreversible", f"the journal stopped: {stopped[0]}")
            for state in () if "log" in entry.parts else entry.states():
                if state.get("opaque") or state.get("paths"):
                    about = split_tag(state["tag"])
                    reason = "its journal has expired" if state.get("paths") else UNDECLARED
                    yield Step("none", about["function"], about["id"]).stop("irreversible", reason)

    @cached_property
    def _changed_later(self) -> dict[tuple[str, str], str]:
        """The latest job to have changed each thing since, leaving out undos and what they took back."""
        later: dict[tuple[str, str], str] = {}
        for entry in reversed(self._shelf.entries()):
            if entry.stem > self._entries[-1].stem and not entry.is_undone():
                head = entry.head() or {}
                for change in () if head.get("undoes") else read_changes(entry):
                    later |= {("file", path): head["jid"] for path in change.paths}
                    if change.effective and not (change.reversal and change.reversal.last):
                        later |= dict.fromkeys(change.things, head["jid"])
        return later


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
