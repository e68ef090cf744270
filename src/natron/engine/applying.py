"""Previews or applies the changes of a plan, and merges their reports into a state's result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from natron.data.merge import merge
from natron.engine.changes import apply_change
from natron.engine.chunk import Chunk
from natron.engine.requisites import Result
from natron.errors import Missing, NatronError
from natron.sdk.plan import Change, Footprint, Irreversible, Report, Reversal, Thing

if TYPE_CHECKING:
    from natron.sdk.context import Context, ReadContext


class Journal(Protocol):
    """Sees every change of a real run. With parallel states it is called from several threads."""

    def before(self, chunk: Chunk, footprint: Footprint | None, reversal: Reversal | Irreversible | None) -> None:
        """The change is about to be made. An error fails the state, and the change is not made."""

    def after(self, chunk: Chunk, footprint: Footprint | None, report: Report) -> None:
        """The change was made, or failed part of the way."""


def describe(error: Exception) -> str:
    """A failed state's comment."""
    if isinstance(error, NatronError | OSError):
        return str(error)
    import logging

    logging.getLogger(__name__).debug("A state raised", exc_info=error)
    return f"An exception occurred in this state: {type(error).__name__}: {error}\nHint: -l debug logs the traceback"


class Applier:
    """Carries out a run's changes: it checks what each needs, and journals it."""

    def __init__(self, journal: Journal | None) -> None:
        self.journal = journal
        self._promised: set[Thing] = set()
        self.footprints: list[Footprint | None] = []
        """Those of the changes that were made."""

    def carry_out(self, ctx: Context, chunk: Chunk, changes: Sequence[Change]) -> Result:
        """Take the changes in order until one fails. What was reported until then is kept."""
        result: Result = {"changes": {}, "result": True}
        comments = []
        dry = ctx.test
        for change in changes:
            report = self._preview(ctx, change) if dry else self._apply(ctx, chunk, change)
            if report.comment:
                listed = isinstance(report.comment, list)
                comments.append("\n".join(map(str, report.comment)) if listed else str(report.comment))
            if report.changes:
                earlier = result["changes"]
                result["changes"] = merge(earlier, report.changes, "recurse") if earlier else dict(report.changes)
            for key, value in (report.extra or {}).items():
                if key != "warnings":
                    result[key] = value
                elif value:
                    result.setdefault(key, []).extend([value] if isinstance(value, str) else value)
            if report.result is False:
                result["result"] = False
                break
            if dry and report.result is None:
                result["result"] = None
        result["comment"] = "\n".join(comments)
        return result

    def _preview(self, ctx: Context, change: Change) -> Report:
        try:
            footprint = change.footprint() or Footprint()
            absent = [need for need in footprint.needs if need not in self._promised and not _exists(ctx, need)]
            report = ctx.look(change.preview)
        except Missing as error:
            return Report(str(error))
        except Exception as error:
            return Report(describe(error), result=False)
        if report.result is None and ctx.state:
            # Files and folders are foreseen by `ctx.files`, which also knows when they go again.
            self._promised.update(thing for thing in footprint.writes if thing.kind not in ("file", "dir"))
            for need in absent:
                ctx.state.warn(f"{_absence(need)}. The real run fails unless an earlier state supplies it.")
        return report

    def _apply(self, ctx: Context, chunk: Chunk, change: Change) -> Report:
        try:
            footprint = change.footprint()
            if footprint and (absent := [need for need in footprint.needs if not _exists(ctx, need)]):
                return Report("\n".join(map(_absence, absent)), result=False)
            if self.journal:
                self.journal.before(chunk, footprint, change.reversal())
        except Exception as error:
            return Report(describe(error), result=False)
        try:
            report = apply_change(ctx, change)
        except Exception as error:
            report = Report(describe(error), result=False)
        self.footprints.append(footprint)
        if self.journal:
            self.journal.after(chunk, footprint, report)
        return report


def _exists(ctx: ReadContext, thing: Thing) -> bool:
    kind, name = thing
    if kind in ("file", "dir"):
        found = ctx.files.kind(name)
        return found == "dir" if kind == "dir" else found is not None
    if kind in ("user", "group"):
        from natron.host.access import find_gid, find_uid

        return (find_uid if kind == "user" else find_gid)(name) is not None
    # A package or a service is left to its provider, which gives the better reason.
    return kind != "program" or ctx.host.shell.which(name) is not None


def _absence(thing: Thing) -> str:
    if thing.kind == "dir":
        return f"Parent directory not present: {thing.name}"
    return f"{thing.kind.capitalize()} {thing.name} is not available"
