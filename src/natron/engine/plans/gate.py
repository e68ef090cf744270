"""Holds a real run to its plan. Each change is compared again at its turn, since the machine moves meanwhile."""

from __future__ import annotations

import contextlib
import copy
import hashlib
import io
import os
import time
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import PurePath
from typing import IO, TYPE_CHECKING

from natron.engine.applying import Applier, Journal, describe
from natron.engine.chunk import Chunk
from natron.engine.execution import Execution, pretending
from natron.engine.plans.dry_run import DryRun, Prediction, execution_key, old_values
from natron.engine.plans.effects import Effect, effects_of, same_content
from natron.engine.plans.sources import sources_of
from natron.errors import RefusedError
from natron.fileserver.urls import without_password
from natron.host.files import CHUNK, Blob, open_chunks
from natron.host.filesteps import Write
from natron.sdk.edits import FileChange
from natron.sdk.plan import Change, Report, Reversal

if TYPE_CHECKING:
    from natron.sdk.context import Context

_REACTIONS = ("watch", "listen", "onchanges")
_SUPPLIERS = ("package", "user", "group")
"""A change to one of these alters other things, and brings files, that no dry run can list."""


def _stale(reason: str) -> RefusedError:
    return RefusedError(f"Nothing was changed, because the plan no longer holds: {reason}", hint="Plan again")


class Gate(Applier):
    """Lets through what was reviewed, and what the plan's own packages and accounts make necessary.

    `reviewed` is a rehearsal that has just matched the kept plan. `declarations` are those that the kept plan knew.
    """

    def __init__(self, reviewed: DryRun, declarations: Collection[str], journal: Journal | None) -> None:
        super().__init__(journal)
        self._reviewed = reviewed
        self._known = {chunk for chunk, digest in reviewed.declarations.items() if digest in declarations}
        names = {chunk: os.path.normpath(str(chunk.low["name"])) for chunk in reviewed.declarations}
        self._absent = {chunk: name for chunk, name in names.items() if name[:1] == "/" and not os.path.lexists(name)}
        self._written: dict[str, object] = {}
        """How this run left each path that it changed."""
        self._spans: list[tuple[int, int]] = []
        """When it was changing things that bring files of their own."""
        self._changed: set[str] = set()
        """The families of the states that have changed something, and the kinds of things."""
        self._begun: set[Chunk] = set()

    def _apply(self, ctx: Context, chunk: Chunk, change: Change) -> Report:
        try:
            effects = effects_of(copy.copy(ctx.files), change)  # Parallel states must not see its look ahead.
            self._check(ctx, chunk, change, effects)
            if isinstance(change, FileChange):
                _pin(change, effects)
        except Exception as error:
            return Report(describe(error), result=False)
        began = time.time_ns()
        report = super()._apply(ctx, chunk, change)
        footprint = change.footprint()
        self._written |= {each.path: _status(each.path) for each in effects if report.result is not False}
        self._changed |= {chunk.low["state"], *(thing.kind for thing in (footprint.writes if footprint else ()))}
        if not isinstance(change, FileChange) and (footprint or chunk.low["state"] not in ("cmd", "module")):
            self._spans.append((began, time.time_ns()))
        return report

    def _check(self, ctx: Context, chunk: Chunk, change: Change, effects: list[Effect]) -> None:
        assert isinstance(ctx.state, Execution)
        is_due, reason = chunk in self._reviewed.due, ctx.state.why.reason
        foreseen = self._reviewed.foreseen.get(execution_key(ctx, chunk), Prediction())
        if chunk not in self._begun:
            self._check_sources(ctx, chunk)
            self._begun.add(chunk)
        if not is_due:
            if chunk in self._known and reason == "onfail":
                return  # No plan lists a rescue, since none foresees the failure.
            if chunk in self._known and foreseen.execution and not effects and self._still_only_checks(ctx, change):
                return
            is_supplied = change.footprint() is not None and not self._changed.isdisjoint(_SUPPLIERS)
            if chunk not in self._known or not (effects or is_supplied or reason in _REACTIONS):
                raise _stale("this state was not in it")
        reviewed: dict[str, list[Effect]] = {}
        for each in foreseen.effects:
            reviewed.setdefault(each.path, []).append(each)
        for effect in effects:
            if effect.path in reviewed:
                self._check_reviewed(chunk, effect, reviewed[effect.path])
            else:
                self._check_unreviewed(chunk, effect, is_due, is_foreseen=bool(reviewed))
        self._check_old_values(chunk, change.reversal(), foreseen)

    def _still_only_checks(self, ctx: Context, change: Change) -> bool:
        """A state such as `http.query`, or a user's own, acts on every run though its preview found nothing to do."""
        with pretending(ctx):
            report = self._preview(ctx, change)
        return report.result is not None or not report.changes

    def _check_sources(self, ctx: Context, chunk: Chunk) -> None:
        then, now = self._reviewed.sources[chunk], sources_of(ctx, chunk.low, download=True)
        for url in then | now:
            if then.get(url) != now.get(url) and not (self._is_ours(url) or (not then.get(url) and self._came(url))):
                raise _stale(f"its source {without_password(url).partition('?')[0]} has changed")

    def _check_reviewed(self, chunk: Chunk, effect: Effect, reviewed: list[Effect]) -> None:
        path = effect.path
        if all(each.folder != effect.folder for each in reviewed):
            links = [each for each in map(str, PurePath(path).parents) if os.path.islink(each)]
            if not any(self._is_ours(link) or self._came(link) for link in links):
                raise _stale(f"{path} now leads into {effect.folder}")
        alike = [each for each in reviewed if same_content(each.old, effect.old)]
        is_brought = any(each.old is None for each in reviewed) and self._came(path)
        is_explained = not alike and (self._is_ours(path) or is_brought)
        if effect.destroys and not (alike or is_explained):
            raise _stale(f"{path} is not as it was when the plan was made")
        if not effect.is_exact or not _puts_content(effect):
            return
        # An edit of what the plan itself has put there cannot give the bytes that were foreseen. A copy must.
        is_edit = is_explained and not chunk.low.get("source")
        if not is_edit and not any(same_content(each.new, effect.new) for each in reviewed):
            raise _stale(f"{path} would not get the content that was reviewed")

    def _check_unreviewed(self, chunk: Chunk, effect: Effect, is_due: bool, is_foreseen: bool) -> None:
        path, top = effect.path, self._absent.get(chunk)
        is_new = top is not None and f"{path}/".startswith(f"{top}/")
        if self._is_ours(path) or (is_new and self._came(path)):
            if is_due or not _puts_content(effect) or self._changed.intersection(_SUPPLIERS):
                return
        elif is_due and not effect.destroys and not _puts_content(effect):
            return
        elif is_due and not is_foreseen and (not effect.old or (is_new and effect.action == "change")):
            return  # The plan said that this state has to wait for an earlier one to supply what it needs.
        raise _stale(f"it would {effect.action} {path}, which the plan did not show")

    def _check_old_values(self, chunk: Chunk, reversal: object, foreseen: Prediction) -> None:
        """A dry run cannot foresee what earlier states do to a thing that is not a file, so only the first is held."""
        if isinstance(reversal, Reversal) and self._changed.isdisjoint((chunk.low["state"], *_SUPPLIERS)):
            alike = [each for each in foreseen.reversals if each.function == reversal.function]
            if alike and old_values(reversal) not in alike:
                raise _stale("what it would replace is not as it was when the plan was made")

    def _is_ours(self, path: str) -> bool:
        return path in self._written and self._written[path] == _status(path)

    def _came(self, path: str) -> bool:
        """Whether it was last changed while this run installed a package, made an account or the like."""
        with contextlib.suppress(OSError):
            changed = os.lstat(path).st_ctime_ns
            return any(began <= changed <= ended for began, ended in self._spans)
        return False


def _puts_content(effect: Effect) -> bool:
    return bool(effect.new and effect.new.identity) and not same_content(effect.old, effect.new)


def _status(path: str) -> tuple[int, int, int] | None:
    with contextlib.suppress(OSError):
        found = os.lstat(path)
        return found.st_ino, found.st_size, found.st_mtime_ns
    return None


def _pin(change: FileChange, effects: list[Effect]) -> None:
    """Close the gap between the comparison and the writing, in which a `check_cmd` or the journal may take long."""
    writes = {step.path: step for step in change.steps if isinstance(step, Write)}
    for effect in effects:
        step = writes.get(effect.path)
        if step and isinstance(step.content, Blob) and effect.new and effect.new.identity:
            step.content = Blob(step.content.size, partial(_verified, step.content, effect.new.identity, effect.path))
    doomed, check = {each.path: _status(each.path) for each in effects if each.destroys}, change.before

    def before(ctx: Context) -> None:
        if check:
            check(ctx)
        for path, status in doomed.items():
            if _status(path) != status:
                raise _stale(f"{path} is not as it was when the plan was made")

    change.before = before


def _verified(content: Blob, digest: str, path: str) -> IO[bytes]:
    """Small content is checked before any of it is given. A large one fails at its end, before it is in place."""
    chunks = _checked_chunks(content, digest, path)
    return io.BytesIO(b"".join(chunks)) if content.size <= 16 * CHUNK else open_chunks(chunks)


def _checked_chunks(content: Blob, digest: str, path: str) -> Iterator[bytes]:
    found = hashlib.sha256()
    with content.open() as stream:
        while chunk := stream.read(CHUNK):
            found.update(chunk)
            yield chunk
    if found.hexdigest() != digest:
        raise RefusedError(f"The source of {path} has changed since it was reviewed", hint="Plan again")
