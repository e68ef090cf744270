"""Takes a run back. The undo is journalled like any run, so what it overwrites can be had again."""

from __future__ import annotations

import contextlib
import os
import stat
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from natron.data.sealing import Sealer
from natron.engine.applying import describe
from natron.engine.chunk import Chunk
from natron.engine.journal.clock import likely_age
from natron.engine.journal.history import find_run
from natron.engine.journal.images import Folders, is_dir
from natron.engine.journal.recorder import Recorder
from natron.engine.journal.restoring import Original, move_back, restore, sweep
from natron.engine.journal.store import Entry, JournalStore, Note, write_lines
from natron.engine.journal.undo_steps import Outcome, Step, UndoPlanner
from natron.errors import CommandError
from natron.host.temporaries import discard
from natron.sdk.plan import Footprint, Report, Thing

if TYPE_CHECKING:
    from natron.sdk.context import Context

_WORDS: dict[Outcome, str] = {
    "pending": "to take back",
    "done": "taken back",
    "edited": "left as changed since",
    "irreversible": "cannot be undone",
    "failed": "failed",
}


def undo(ctx: Context, jid: str, *, test: bool, force: bool, keep_edits: bool) -> dict[str, Any]:
    """Unless it is told what to do about later edits, one such edit stops all of it."""
    store = JournalStore(ctx.opts)
    entries = find_run(store, jid, changing=True)
    if not entries or not (head := entries[0].head()):
        comment = "no run that changed anything" if jid == "last" else f"no job {jid}"
        comment = f"The journal has {comment}{'' if ctx.opts.get('journal') else ': it is turned off'}"
        return {"jid": None, "status": "unknown", "result": False, "comment": comment, "steps": []}
    answer: dict[str, Any] = {key: head[key] for key in ("jid", "rollout", "fun", "started")} | {
        "age": likely_age(head)
    }
    if all(endings := [entry.ending() for entry in entries]):
        if left := (endings[0] or {}).get("left"):
            comment = f"It is already undone as far as it can be, and {len(left)} cannot be undone"
            return answer | {"status": "partial", "result": False, "comment": comment, "steps": left}
        return answer | {"status": "already undone", "result": True, "comment": "It is already undone", "steps": []}
    planner = UndoPlanner(store, entries)
    steps = planner.steps()
    for step in steps:
        if force and step.outcome == "edited":
            step.outcome = "pending"
    outcomes = Counter(step.outcome for step in steps)
    if outcomes["edited"] and not keep_edits:
        status, comment = "refused", "Nothing is undone, since that would overwrite later changes"
    elif test and outcomes["pending"]:
        status, comment = "pending", _tally(Counter(step.outcome for step in _told(steps)))
    else:
        if not test and not any(step.original and step.outcome == "irreversible" for step in steps):
            sweep(path for each in planner.changes if each.new is None or planner.was_cut_off for path in each.old)
        if outcomes["pending"]:
            _Undoing(ctx, head["jid"], entries, steps).carry_out()
            for entry in find_run(store, head["undoes"]) if head["undoes"] else ():
                discard(entry.path("undone"))  # The run that this one took back is in force again.
        outcomes = Counter(step.outcome for step in _told(steps))
        status, comment = _status(outcomes), _tally(outcomes)
    shown = ctx.secrets.redact([step.as_data() for step in _told(steps)])
    result = status in ("pending", "undone", "nothing")
    return answer | {"status": status, "result": result, "comment": comment, "steps": shown}


def _told(steps: list[Step]) -> list[Step]:
    """A move empties the place that it comes from, which is not a removal."""
    emptied = {step.holder for step in steps if step.outcome in ("pending", "done")}
    return [step for step in steps if step.action != "remove" or step.name not in emptied]


def _status(outcomes: Counter[Outcome]) -> str:
    if outcomes["failed"]:
        return "failed"
    if outcomes["irreversible"] or outcomes["edited"]:
        return "partial" if outcomes["done"] else "irreversible" if outcomes["irreversible"] else "refused"
    return "undone" if outcomes["done"] else "nothing"


def _tally(outcomes: Counter[Outcome]) -> str:
    told = ", ".join(f"{outcomes[outcome]} {words}" for outcome, words in _WORDS.items() if outcomes[outcome])
    if not told:
        return "There is nothing to take back"
    if outcomes["pending"] or outcomes["done"] == outcomes.total():
        return told
    return f"{'Only partly undone' if outcomes['done'] else 'Nothing is undone'}: {told}"


class _Undoing:
    def __init__(self, ctx: Context, jid: str, entries: list[Entry], steps: list[Step]) -> None:
        self._ctx = ctx
        self._entries = entries
        self._steps = steps
        self._waiting = {step.name: step for step in steps if step.original and step.outcome == "pending"}
        self._held = {step.holder: step for step in steps if step.holder}
        self._recorder = Recorder(ctx, undoes=jid)

    def carry_out(self) -> None:
        self._note({"began": self._ctx.job.jid})
        try:
            for step in self._steps:
                if step.original:
                    self._put_back(step.name)
                elif step.outcome == "pending":
                    self._call(step)
            is_whole = not any(step.outcome in ("failed", "edited") for step in self._steps)
            left = self._ctx.secrets.redact([step.as_data() for step in self._steps if step.outcome != "done"])
            self._note({"done": self._ctx.job.jid, "left": left} if is_whole else {"paused": self._ctx.job.jid})
        finally:
            self._recorder.close([])

    def _note(self, line: Note, entry: Entry | None = None) -> None:
        with contextlib.suppress(OSError):  # A full disk may be the very reason for the undo.
            for each in [entry] if entry else self._entries:
                write_lines(each.path("undone"), line)

    def _put_back(self, path: str) -> None:
        """A folder comes back before what is in it, and goes after."""
        if (step := self._waiting.pop(path, None)) is None or step.original is None:
            return
        old, folder = step.original.image, os.path.dirname(path)
        if old and (above := self._waiting.get(folder)) and above.original and is_dir(above.original.image):
            self._put_back(folder)
        with self._attempt(step):
            self._vacate(path)
            writes = [path]
            if Folders()[path] and not is_dir(old):
                for name in os.listdir(path):
                    self._put_back(os.path.join(path, name))
                if old:
                    if not step.reason and os.listdir(path):
                        raise CommandError("it is a folder that is not empty")
                    writes += [inner for inner, _ in self._ctx.files.walk(path)]
                    for inner in writes[1:]:
                        self._vacate(inner)
            self._replace(step, step.original, writes)

    def _vacate(self, path: str) -> None:
        """What the run moved here goes home before this place is touched."""
        if (owner := self._held.get(path)) is None or owner.original is None:
            return
        self._put_back(owner.name)
        if owner.outcome == "pending" and owner.original.is_saved():  # Each waits for the other, as after a swap.
            owner.holder = None
        elif owner.outcome != "done":
            raise CommandError(f"it holds what was at {owner.name}, which could not go back")

    def _replace(self, step: Step, original: Original, writes: list[str]) -> None:
        files, path, holder = self._ctx.files, step.name, step.holder
        footprint = Footprint(writes=[Thing("file", each) for each in filter(None, (*writes, holder))])
        if holder:
            footprint = footprint._replace(moves=[(holder, path)])
        is_restored = True
        with self._journalled(step, footprint) as chunk, _writable(os.path.dirname(path)):
            if step.reason and _destroys(step) and not self._recorder.holds_all(chunk):
                raise CommandError(
                    "the journal cannot keep a copy of what is there now. Move that away, and undo again"
                )
            if holder and original.image:
                with _writable(os.path.dirname(holder)):
                    move_back(files, holder, path, original.image)
            else:
                is_restored = restore(files, path, original)
        step.outcome = "done"
        if not is_restored:
            step.stop("irreversible", "it is not empty")

    def _call(self, step: Step) -> None:
        ctx, change = self._ctx, step.change
        assert change and change.reversal
        reversal = change.reversal
        with self._attempt(step), ctx.keeping_retcode():
            ctx.host.outside_changes += 1
            with self._journalled(step, None):
                args, kwargs = Sealer(ctx.opts.paths.pki).unseal_values([reversal.args, reversal.kwargs or {}])
                ctx.secrets.learn_call(reversal.function, args, kwargs)
                outcome = ctx.call(reversal.function, *args, **kwargs)
            if outcome is False or ctx.retcode:
                raise CommandError(f"{reversal.function} failed")
            step.outcome = "done"
            self._note({"reversed": change.number}, change.entry)

    @contextlib.contextmanager
    def _attempt(self, step: Step) -> Iterator[None]:
        """One step's failure does not stop the others."""
        try:
            yield
        except Exception as error:
            step.stop("failed", describe(error))

    @contextlib.contextmanager
    def _journalled(self, step: Step, footprint: Footprint | None) -> Iterator[Chunk]:
        chunk = Chunk({"state": "journal", "fun": "undo", "__id__": step.state, "name": step.name})
        self._recorder.before(chunk, footprint, None)
        try:
            yield chunk
        finally:
            self._recorder.after(chunk, footprint, Report(changes={step.action: step.name}))


def _destroys(step: Step) -> bool:
    """Whether there is content at the path that will not be there afterwards."""
    old, now = step.original and step.original.image, step.now
    return now is not None and os.path.lexists(step.name) and not (old and now.has_content_of(old))


@contextlib.contextmanager
def _writable(folder: str) -> Iterator[None]:
    """An owner who is not root cannot fill or empty a read-only folder without opening it for the moment."""
    found = Folders().lstat(folder) if os.geteuid() else None
    if not found or not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o300 == 0o300:
        yield
        return
    os.chmod(folder, stat.S_IMODE(found.st_mode) | 0o300)
    try:
        yield
    finally:
        os.chmod(folder, stat.S_IMODE(found.st_mode))
