"""A dry run that can be kept, and applied later only if it would still do the same.

The minion keeps its own plan. The fingerprints cover what a plan does not show, such as secrets and hidden diffs,
so they never leave the machine.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from natron.engine.applying import Applier, describe
from natron.engine.chunk import Chunk
from natron.engine.execution import Execution, plain_result, pretending
from natron.engine.journal.history import split_tag
from natron.engine.journal.log import why_irreversible
from natron.engine.journal.store import JournalStore, encode
from natron.engine.keywords import INTERNAL, REQUISITES
from natron.engine.plans.effects import Effect, effects_of
from natron.engine.plans.sources import Sources, files_given, sources_of, users_modules
from natron.engine.requisites import Result
from natron.engine.run import Run
from natron.host.files import hash_content, read_content, size_of
from natron.host.filesteps import Step, Write
from natron.host.lines import diff_bytes, printable
from natron.sdk.edits import FileChange
from natron.sdk.plan import Reversal

if TYPE_CHECKING:
    from natron.sdk.context import Context
    from natron.sdk.plan import Change

_LINE_EDITS = ("file.append", "file.comment", "file.prepend", "file.uncomment")
_LARGEST_SHOWN = 16 << 10
_PLACING = {*INTERNAL, *REQUISITES, "order"} - {"name"}


@dataclass
class Prediction:
    """What the changes of one state's turn would do."""

    execution: object = None
    effects: list[Effect] = field(default_factory=list)
    reversals: list[Reversal] = field(default_factory=list)
    """They hold the old values of what is not a file."""
    irreversible: list[str] = field(default_factory=list)
    paths: list[dict[str, str]] = field(default_factory=list)
    diffs: dict[str, str] = field(default_factory=dict)
    first_format: list[Any] = field(default_factory=list)
    """What the first version of a kept plan knew of the steps."""


class DryRun(Applier):
    """A dry run of some chunks: its `results`, the `states` that have something to say, and their fingerprints."""

    def __init__(self, ctx: Context, chunks: Sequence[Chunk], *, version: int | None = None) -> None:
        super().__init__(None)
        self._ctx, self._is_first_format = ctx, version == 1
        self.foreseen: dict[tuple[Chunk, bool], Prediction] = {}
        """By state, and whether it is that state's reaction to `listen`."""
        run, remembered = Run(ctx, chunks), set(ctx.memo)
        run.applier = self
        with pretending(ctx):
            self.results = run.execute()
        for key in ctx.memo.keys() - remembered:  # What states have gathered, the real run gathers again.
            del ctx.memo[key]
        turns = {tag: run.parents.get(tag, tag) for tag in run.results}
        due = [tag for tag, result in run.results.items() if result["result"] is not True or result["changes"]]
        self.due = {run.started[turns[tag]][0] for tag in due}
        self.sources: dict[Chunk, Sources] = {
            chunk: sources_of(ctx, chunk.low, download=chunk in self.due) for chunk in chunks
        }
        self.declarations = {chunk: _digest(_arguments(chunk), sorted(self.sources[chunk].items())) for chunk in chunks}
        self.modules = _digest(users_modules(ctx))
        self.warnings = list(dict.fromkeys(text for each in self.results.values() for text in each.get("warnings", ())))
        self.states: list[dict[str, Any]] = []
        self.fingerprints: dict[str, str] = {}
        shown = dict(zip(run.results, self.results.items(), strict=True))
        for tag in due:
            chunk = run.started[turns[tag]][0]
            foreseen = self.foreseen.get((chunk, run.why[tag].reason == "listen"), Prediction())
            self.states.append(self._state(*shown[tag], foreseen))
            self.fingerprints[shown[tag][0]] = self._fingerprint(chunk, run.results[tag], foreseen)

    def carry_out(self, ctx: Context, chunk: Chunk, changes: Sequence[Change]) -> Result:
        """A state's own turn comes after any preview of it for a `prereq`, and replaces that."""
        key = execution_key(ctx, chunk)
        if key not in self.foreseen or self.foreseen[key].execution is not ctx.state:
            self.foreseen[key] = Prediction(ctx.state)
        try:
            return super().carry_out(ctx, chunk, changes)
        except Exception as error:
            return plain_result(False, describe(error))

    def _preview(self, ctx: Context, change: Change) -> Any:
        """Note what each change is made of, before its preview alters how the files look."""
        assert isinstance(ctx.state, Execution)
        chunk = ctx.state.chunk
        foreseen, effects = self.foreseen[execution_key(ctx, chunk)], effects_of(ctx.files, change)
        foreseen.effects += effects
        originals = {each.old.identity: each.path for each in effects if each.old and each.old.size and each.destroys}
        copies = {each.path: originals.get(each.new.identity) for each in effects if each.new and each.is_exact}
        copies = {path: original for path, original in copies.items() if original and original != path}
        foreseen.paths += [each.as_data(copies.get(each.path)) for each in effects if each.new or not each.moved_to]
        for step in change.steps if isinstance(change, FileChange) else ():
            if self._is_first_format:
                foreseen.first_format.append(_first_format(ctx, step))
            if isinstance(step, Write) and step.path not in copies and (shown := _show_write(ctx, chunk, step)):
                foreseen.diffs[step.path] = shown
        footprint, reversal = change.footprint(), change.reversal()
        if isinstance(reversal, Reversal):
            foreseen.reversals.append(old_values(reversal))
        if reason := why_irreversible(footprint, reversal):
            foreseen.irreversible.append(reason)
        elif effects or reversal:
            foreseen.irreversible += _beyond_the_journal(ctx, effects, set(copies.values()))
        return super()._preview(ctx, change)

    def _state(self, tag: str, result: Result, foreseen: Prediction) -> dict[str, Any]:
        state: dict[str, Any] = split_tag(tag) | {key: result[key] for key in ("result", "comment", "changes")}
        irreversible = list(dict.fromkeys(foreseen.irreversible))
        added = self._ctx.secrets.redact([list(foreseen.diffs.items()), foreseen.paths, irreversible])
        state |= {"sls": result["__sls__"], "warnings": result.get("warnings", [])}
        return state | {"files": dict(added[0]), "paths": added[1], "irreversible": added[2]}

    def _fingerprint(self, chunk: Chunk, result: Result, foreseen: Prediction) -> str:
        outcome = result["result"], repr({key: value for key, value in result["changes"].items() if key != "pid"})
        if not self._is_first_format:
            replaced = foreseen.effects, repr(foreseen.reversals), files_given(self._ctx, chunk.low)
            return _digest(self.declarations[chunk], *outcome, *replaced)
        written = {facts[1] for facts in foreseen.first_format if facts[0] == "Write"}
        if any(each.destroys and each.path not in written for each in foreseen.effects):
            return ""  # That format did not record what is deleted, so it cannot vouch for it.
        hashes = [found.split()[0] for url, found in self.sources[chunk].items() if found and "://" in url]
        return _digest(_arguments(chunk), *outcome, (foreseen.first_format or hashes) if foreseen.execution else None)


def execution_key(ctx: Context, chunk: Chunk) -> tuple[Chunk, bool]:
    return chunk, isinstance(ctx.state, Execution) and ctx.state.why.reason == "listen"


def old_values(reversal: Reversal) -> Reversal:
    """Without `expected`, which names the new value. That may be drawn at random, as a crontab's times are."""
    return reversal._replace(kwargs={key: value for key, value in (reversal.kwargs or {}).items() if key != "expected"})


def _arguments(chunk: Chunk) -> list[tuple[str, str]]:
    return sorted((str(key), repr(value)) for key, value in chunk.low.items() if key not in _PLACING)


def _digest(*parts: Any) -> str:
    return hashlib.sha256(encode(parts).encode()).hexdigest()


def _first_format(ctx: Context, step: Step) -> list[Any]:
    texts = [each for each in vars(step).values() if isinstance(each, str)]
    facts: list[Any] = [type(step).__name__, *texts, step.access]
    if isinstance(step, Write):
        with contextlib.suppress(OSError):
            facts.append(hash_content(step.content))
            if ctx.files.kind(step.path) == "file":
                facts.append(hash_content(ctx.files.content(step.path)))
    return facts


def _beyond_the_journal(ctx: Context, effects: list[Effect], backed_up: set[str | None]) -> Iterator[str]:
    if not ctx.opts.get("journal"):
        yield "the journal is turned off"
        return
    store = JournalStore(ctx.opts)
    lost = [each for each in effects if each.destroys and not each.moved_to and each.path not in backed_up]
    sizes = {each.path: each.old.size for each in lost if each.old and os.path.lexists(each.path)}
    yield from (f"{path} is too large for the journal" for path, size in sizes.items() if size > store.largest_file)
    if sum(size for size in sizes.values() if size <= store.largest_file) > store.room_for_contents:
        yield "it replaces or deletes more than the journal has room for"


def _show_write(ctx: Context, chunk: Chunk, step: Write) -> str | None:
    """The diff that Salt's dry run lacks, if anyone could read the file or the real run will show it anyway."""
    low, old, size = chunk.low, ctx.files.inspect(step.path), size_of(step.content)
    is_line_edit = bool(old) and chunk.function in _LINE_EDITS
    has_own_diff = low["state"] == "file" and not is_line_edit and low["fun"] not in ("keyvalue", "patch", "serialize")
    if old and (old.kind != "file" or has_own_diff):
        return None
    mode = step.access.mode if step.access.mode is not None else old.mode if old else ~ctx.files.umask
    is_public = mode & (old.mode if old else mode) & 0o004 and max(size, old.size if old else 0) <= _LARGEST_SHOWN
    is_shown = low.get("show_changes", low.get("show_diff", True)) and not (
        low.get("no_log") or low.get("contents_pillar") or low.get("dataset_pillar")
    )
    if (is_public or is_line_edit) and is_shown and low["state"] not in ("x509", "archive") and low["fun"] != "copy":
        with contextlib.suppress(OSError):
            diff = diff_bytes(ctx.files.read_bytes(step.path) or b"", read_content(step.content))
            if diff.startswith("--- "):
                return printable(diff)
    if old and low["state"] == "file":
        return None  # What the state itself tells of the change stands.
    return f"{size} bytes" if old else f"new, {size} bytes"


def differences(planned: dict[str, str], now: dict[str, str]) -> Iterator[str]:
    for tag in {**planned, **now}:
        about = split_tag(tag)
        label = f"{about['id']} ({about['function']})"
        if tag not in now:
            yield f"{label} was planned, and is no longer due"
        elif tag not in planned:
            yield f"{label} is now due, and was not planned"
        elif planned[tag] != now[tag]:
            yield f"{label} would now make a different change"
