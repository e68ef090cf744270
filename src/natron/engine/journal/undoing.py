"""Takes a run back. The undo is journalled like any run, so what it overwrites can be had again."""

from __future__ import annotations

import contextlib
import os
import stat
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from natron.engine.applying import describe
from natron.engine.chunk import Chunk
from natron.engine.journal.history import find_run
from natron.engine.journal.images import Folders, is_dir
from natron.engine.journal.reckoning import Reckoning, Step
from natron.engine.journal.recorder import Recorder
from natron.engine.journal.restoring import restore, sweep
from natron.engine.journal.shelf import Entry, Shelf, discard, write_lines
from natron.errors import CommandError
from natron.sdk.plan import Footprint, Report, Thing

if TYPE_CHECKING:
    from natron.sdk.context import Context


def undo(ctx: Context, jid: str, *, test: bool, force: bool, keep_edits: bool) -> dict[str, Any]:
    """Unless it is told what to do about later edits, one such edit stops all of it."""
    shelf = Shelf(ctx.opts)
    if not (entries := find_run(shelf, jid, changing=True)):
        comment = "no run that changed anything" if jid == "last" else f"no job {jid}"
        return {"jid": None, "status": "unknown", "result": True, "comment": f"The journal has {comment}", "steps": []}
    head = entries[0].head() or {}
    answer = {key: head[key] for key in ("jid", "rollout", "fun", "started")}
    if all(entry.is_undone() for entry in entries):
        return answer | {"status": "already undone", "result": True, "comment": "It is already undone", "steps": []}
    reckoning = Reckoning(shelf, entries)
    steps = reckoning.steps()
    for step in steps:
        if force and step.outcome == "edited":
            step.outcome = "pending"
    outcomes = Counter(step.outcome for step in steps)
    if outcomes["edited"] and not keep_edits:
        status, result, comment = "refused", False, "Nothing is undone, since that would overwrite later changes"
    elif test and outcomes["pending"]:
        status, result, comment = "pending", True, f"{outcomes['pending']} to take back"
    else:
        if not test:
            sweep(path for each in reckoning.changes if each.new is None or reckoning.was_cut_off for path in each.old)
        if outcomes["pending"]:
            _Undoing(ctx, entries, steps).carry_out()
            if head["undoes"]:  # The run that this one took back is in force again.
                for entry in find_run(shelf, head["undoes"]):
                    discard(entry.path("undone"))
        outcomes = Counter(step.outcome for step in steps)
        status, result = (
            "failed" if outcomes["failed"] else "undone" if outcomes["done"] else "nothing",
            not outcomes["failed"],
        )
        comment = f"{outcomes['done']} taken back" if status != "nothing" else "There is nothing to take back"
    shown = ctx.secrets.redact([step.as_data() for step in steps])
    return answer | {"status": status, "result": result, "comment": comment, "steps": shown}


class _Undoing:
    def __init__(self, ctx: Context, entries: list[Entry], steps: list[Step]) -> None:
        self._ctx = ctx
        self._entries = entries
        self._steps = steps
        self._waiting = {step.name: step for step in steps if step.original and step.outcome == "pending"}
        self._recorder = Recorder(ctx, undoes=(entries[0].head() or {})["jid"])

    def carry_out(self) -> None:
        self._note({"began": self._ctx.job.jid})
        try:
            for step in self._steps:
                if step.original:
                    self._put_back(step.name)
                elif step.outcome == "pending":
                    self._call(step)
            is_whole = not any(step.outcome in ("failed", "edited") for step in self._steps)
            self._note({"done" if is_whole else "paused": self._ctx.job.jid})
        finally:
            self._recorder.close([])

    def _note(self, line: dict[str, Any], entry: Entry | None = None) -> None:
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
            writes = [path]
            if Folders()[path] and not is_dir(old):
                for name in os.listdir(path):
                    self._put_back(os.path.join(path, name))
                if old:
                    if step.outcome == "pending" and not step.reason and os.listdir(path):
                        raise CommandError("it is a folder that is not empty")
                    writes += [inner for inner, _ in self._ctx.files.walk(path)]
            with self._journalled(step, Footprint(writes=[Thing("file", each) for each in writes])), _writable(folder):
                is_restored = restore(self._ctx.files, path, step.original)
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
                outcome = ctx.call(reversal.function, *reversal.args, **(reversal.kwargs or {}))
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
    def _journalled(self, step: Step, footprint: Footprint | None) -> Iterator[None]:
        chunk = Chunk({"state": "journal", "fun": "undo", "__id__": step.state, "name": step.name})
        self._recorder.before(chunk, footprint, None)
        try:
            yield
        finally:
            self._recorder.after(chunk, footprint, Report(changes={step.action: step.name}))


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
