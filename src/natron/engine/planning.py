"""A dry run that can be kept, and applied later only if it would still do the same.

The minion keeps its own plan. The fingerprints cover what a plan does not show, such as secrets and hidden diffs,
so they never leave the machine.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from natron.engine.applying import Applier
from natron.engine.chunk import Chunk
from natron.engine.journal.history import split_tag
from natron.engine.journal.shelf import discard, encode, read_lines, write_lines
from natron.engine.keywords import INTERNAL, REQUISITES
from natron.engine.requisites import Result
from natron.engine.run import Run
from natron.engine.turn import pretending
from natron.errors import NatronError, RefusedError
from natron.sdk.edits import FileChange
from natron.system.files import hash_content, read_content, size_of
from natron.system.filesteps import Step, Write
from natron.system.lines import diff_bytes, printable

if TYPE_CHECKING:
    from natron.sdk.context import Context
    from natron.sdk.plan import Change

VERSION = 1
MOST_PLANS = 50
_LARGEST_SHOWN = 16 << 10
_PLACING = {*INTERNAL, *REQUISITES, "order"} - {"name"}


class Rehearsal(Applier):
    """A dry run of some chunks: its `results`, the `states` that have something to say, and their `fingerprints`."""

    def __init__(self, ctx: Context, chunks: Sequence[Chunk]) -> None:
        super().__init__(None)
        self._substance: dict[Chunk, list[Any]] = {}
        self._files: dict[Chunk, dict[str, str]] = {}
        run, remembered = Run(ctx, chunks), set(ctx.memo)
        run.applier = self
        with pretending(ctx):
            self.results = run.execute()
        for key in ctx.memo.keys() - remembered:  # What states have gathered, the real run gathers again.
            del ctx.memo[key]
        self.states: list[dict[str, Any]] = []
        self.fingerprints: dict[str, str] = {}
        for (tag, shown), (real_tag, real) in zip(self.results.items(), run.results.items(), strict=True):
            if real["result"] is not True or real["changes"]:
                chunk = run.turns[run.parents.get(real_tag, real_tag)][0]
                about = split_tag(tag) | {key: shown[key] for key in ("result", "comment", "changes")}
                files = ctx.secrets.redact(self._files.get(chunk, {}))
                self.states.append(about | {"sls": shown["__sls__"], "files": files})
                self.fingerprints[tag] = self._fingerprint(chunk, real)

    def carry_out(self, ctx: Context, chunk: Chunk, changes: Sequence[Change]) -> Result:
        """Note what each change is made of, before its preview alters how the files look."""
        substance = self._substance[chunk] = []
        self._files[chunk] = {}
        for change in changes:
            for step in change.steps if isinstance(change, FileChange) else ():
                substance.append(_substance(ctx, step))
                if isinstance(step, Write) and (shown := _show_write(ctx, chunk, step)):
                    self._files[chunk][step.path] = shown
        if not substance:
            substance += _source_hashes(ctx, chunk)
        return super().carry_out(ctx, chunk, changes)

    def _fingerprint(self, chunk: Chunk, result: Result) -> str:
        arguments = sorted((str(key), repr(value)) for key, value in chunk.low.items() if key not in _PLACING)
        whole = [arguments, result["result"], repr(result["changes"]), self._substance.get(chunk)]
        return hashlib.sha256(encode(whole).encode()).hexdigest()


def _substance(ctx: Context, step: Step) -> list[Any]:
    facts: list[Any] = [
        type(step).__name__,
        *(each for each in vars(step).values() if isinstance(each, str)),
        step.access,
    ]
    if isinstance(step, Write):
        with contextlib.suppress(OSError):  # An unreadable file is the state's to report.
            facts.append(hash_content(step.content))
            if ctx.files.kind(step.path) == "file":
                facts.append(hash_content(ctx.files.content(step.path)))
    return facts


def _source_hashes(ctx: Context, chunk: Chunk) -> list[str]:
    """A script is named by its URL, and may be edited while the state stays the same."""
    from natron.fileserver.urls import SCHEME, parse_salt_url

    hashes = []
    for url in (chunk.low.get("source"), str(chunk.low["name"]).partition(" ")[0]):
        if isinstance(url, str) and url.startswith(SCHEME):
            with contextlib.suppress(NatronError, OSError):
                if path := ctx.fileserver.local_path(*parse_salt_url(url, ctx.saltenv)):
                    hashes.append(hash_content(ctx.files.content(path)))
    return hashes


def _show_write(ctx: Context, chunk: Chunk, step: Write) -> str | None:
    """Salt's dry run has no diff for a new file, or outside `file.*`. A plan has, if anyone could read the file."""
    low, old, size = chunk.low, ctx.files.inspect(step.path), size_of(step.content)
    if old and (old.kind != "file" or low["state"] == "file"):
        return None
    mode = step.access.mode if step.access.mode is not None else old.mode if old else ~ctx.files.umask
    is_public = mode & (old.mode if old else mode) & 0o004 and max(size, old.size if old else 0) <= _LARGEST_SHOWN
    is_shown = low.get("show_changes", low.get("show_diff", True)) and not (
        low.get("no_log") or low.get("contents_pillar")
    )
    if is_public and is_shown and low["state"] not in ("x509", "archive") and low["fun"] != "copy":
        with contextlib.suppress(OSError):
            diff = diff_bytes(ctx.files.read_bytes(step.path) or b"", read_content(step.content))
            if diff.startswith("--- "):
                return printable(diff)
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


class KeptPlans:
    """This minion's saved plans, by the id of the job that made them. They age out as the journal does."""

    def __init__(self, ctx: Context) -> None:
        self._folder = ctx.opts.paths.ensure(os.path.join(ctx.opts.paths.state, "plans"))
        self._oldest = time.time() - float(ctx.opts["journal_keep_days"]) * 86400

    def save(self, plan_id: str, plan: dict[str, Any]) -> None:
        discard(self._path(plan_id))
        write_lines(self._path(plan_id), {"version": VERSION, **plan})
        paths = [os.path.join(self._folder, name) for name in os.listdir(self._folder)]
        for number, path in enumerate(sorted(paths, key=os.path.getmtime, reverse=True)):
            if number >= MOST_PLANS or os.path.getmtime(path) < self._oldest:
                discard(path)

    def load(self, plan_id: str) -> dict[str, Any]:
        path = self._path(plan_id)
        plan: dict[str, Any] | None = next(iter(read_lines(path)), None)
        if plan is None or os.path.getmtime(path) < self._oldest:
            raise RefusedError(
                f"This minion has no plan {plan_id}: it expired, or was made elsewhere", hint="Plan again"
            )
        if "applied" in plan:
            raise RefusedError(f"Job {plan['applied']} has already applied plan {plan_id}", hint="Plan again")
        return plan

    def _path(self, plan_id: str) -> str:
        if not (plan_id.isascii() and plan_id.isdecimal() and len(plan_id) < 40):
            raise RefusedError(f"'{plan_id}' is not the id of a plan")
        return os.path.join(self._folder, plan_id)
