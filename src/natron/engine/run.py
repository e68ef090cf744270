"""Takes compiled chunks through their turns, and keeps the results."""

from __future__ import annotations

import contextlib
import importlib
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from natron.engine import reporting
from natron.engine.applying import Applier, Journal, describe
from natron.engine.chunk import Chunk, Low
from natron.engine.controls import Controls
from natron.engine.execution import Execution, plain_result, pretending
from natron.engine.keywords import RELOADS, SUB_STATES, TAG_KEYS
from natron.engine.requisites import IN_ORDER, SKIP_COMMENTS, Result, Why, changed, decide
from natron.errors import NatronError
from natron.fileserver.urls import SCHEME, parse_salt_url

if TYPE_CHECKING:
    from natron.engine.parallel import Background
    from natron.sdk.context import Context

_INSTALLERS = frozenset({"pkg", "pip", "ports"})
"""Families whose changes may bring what a user's module needs in order to load."""


class Run:
    """One pass over ordered chunks. It is a dry run if `ctx.test` is set.

    Progress events: `run_started(total, test)`, `state_started(tag, id, name, function, sls, number, total)`,
    `output(tag, stream, text)` and `state_ended(tag, result, ran, reason, causes)`.
    """

    def __init__(
        self,
        ctx: Context,
        chunks: Sequence[Chunk],
        *,
        mock: bool = False,
        journal: Journal | None = None,
        refresh_pillar: Callable[[], None] | None = None,
    ) -> None:
        self.ctx = ctx
        self.chunks = chunks
        self.mock = mock
        self.strict = ctx.opts.state_strict
        self.applier = Applier(journal)
        self.controls = Controls(ctx)
        self.results: dict[str, Result] = {}
        """By Salt's result key, with secrets still in them."""
        self.why: dict[str, Why] = {}
        """By the same keys."""
        self.started: dict[str, tuple[Chunk, float]] = {}
        """By the same keys: each state that has begun, and when."""
        self.parents: dict[str, str] = {}
        """For each result that came in a `sub_state_run`, the key of the state that gave it."""
        self.edit_stamp: int | None = None
        """The edit lock's, from before the current plan. One serves until someone else has edited."""
        self._refresh_pillar = refresh_pillar
        self._sends_events = ctx.opts.state_events
        self._done: dict[Chunk, Result] = {}
        self._previews: dict[Chunk, Result] = {}
        self._background: Background | None = None
        self._hidden: set[str] = set()
        self._numbered = 0
        self._stopped = self._killed = False

    @cached_property
    def lows(self) -> list[Low]:
        return [chunk.low for chunk in self.chunks]

    def execute(self) -> dict[str, Result]:
        """Run every state, then the listeners. Gives the results as people may see them."""
        ctx = self.ctx
        reporting.note_secrets(ctx, self.chunks)
        ctx.progress("run_started", total=len(self.chunks), test=ctx.test)
        if ctx.master and not self.mock:
            _prefetch(ctx, self.chunks)
        with pretending(ctx) if ctx.test else contextlib.nullcontext():
            for chunk in self.chunks:
                if self._background:
                    self._collect(wait=False)
                self._offer(chunk)
            self._collect(wait=True)
            if self._background is not None:
                self._background.close()
            if not self._killed:  # Even after failhard: the change is made, and no later run would report it again.
                self._notify_listeners()
        return reporting.for_people(ctx.secrets, self.results, self._hidden)

    def _offer(self, chunk: Chunk) -> None:
        if self._stopped or chunk in self._done or (self._background and self._background.holds_back(chunk)):
            return
        if not self.controls.may_go_on(chunk):
            self._stopped = self._killed = True
            return
        if "prereq" in chunk.needs:
            self._preview_targets(chunk)
        self._start(chunk, decide(chunk, self._done, self._previews) if chunk.needs else IN_ORDER)

    def _start(self, chunk: Chunk, why: Why, tag: str | None = None) -> None:
        ctx, low = self.ctx, chunk.low
        tag = self._unused(tag or chunk.tag)
        self.why[tag] = why
        stamp = reporting.Stamp(tag, self._numbered, time.time(), time.perf_counter())
        self._numbered += 1
        self.started[tag] = chunk, stamp.began
        if ctx.on_progress:
            reporting.state_started(ctx, chunk, stamp, len(self.chunks))
        if comment := self.controls.why_disabled(chunk):
            self._finish(chunk, stamp, Why(False, "disabled"), _not_run(chunk, False, comment))
        elif not why.ran:
            self._finish(chunk, stamp, why, self._skipped(chunk, why))
        elif self.controls.conditions and not self.controls.meets_conditions(chunk):
            comment = "Failed to meet global state conditions. State not called."
            self._finish(chunk, stamp, Why(False, "disabled"), _not_run(chunk, None, comment))
        elif low.get("parallel") and why.reason != "listen" and self._can_detach(chunk):
            if self._background is None:
                from natron.engine.parallel import Background

                self._background = Background(self)
            self._background.start(chunk, why, stamp)
        else:
            execution = Execution(self, ctx, chunk, why)
            result = execution.result()
            self._finish(chunk, stamp, execution.why, result)

    def _unused(self, tag: str) -> str:
        while tag in self.why:  # One name listed twice, with different arguments.
            head, _, function = tag.rpartition("_|-")
            tag = f"{head}'_|-{function}"
        return tag

    def _can_detach(self, chunk: Chunk) -> bool:
        """A dry run's view of files and a device's session cannot be shared, nor can the process's umask."""
        needs_umask = "umask" in chunk.low and chunk.low["state"] != "cmd"
        return not (self.ctx.test or self.ctx.device or needs_umask or "test" in chunk.low)

    def _collect(self, wait: bool) -> None:
        """Record parallel states that have ended, and offer again those that waited for them."""
        while self._background and (ended := self._background.ended(wait)):
            for execution, stamp, result in ended:
                self._finish(execution.chunk, stamp, execution.why, result)
            for chunk in self._background.release():
                self._offer(chunk)

    def _skipped(self, chunk: Chunk, why: Why) -> Result:
        if why.reason != "requisite_failed":
            return _not_run(chunk, True, SKIP_COMMENTS[why.reason])
        names = dict.fromkeys(f"{cause.low.get('__sls__')}.{cause.low['__id__']}" for cause in why.causes)
        result = _not_run(chunk, False, f"One or more requisite failed: {', '.join(names)}")
        if (preview := self._previews.get(chunk)) is not None:
            # Salt reports what the preview found. It never ran, so its dependants must not run either.
            if preview["result"] is None:
                result |= {"result": None, "__blocked__": True}
            elif preview["result"] is False:
                result["comment"] += f"\n{preview['comment']}"
        return result

    def _finish(self, chunk: Chunk, stamp: reporting.Stamp, why: Why, result: Result) -> None:
        ctx, low = self.ctx, chunk.low
        if why.ran and not ctx.test and not self.mock and (result["changes"] or not RELOADS.isdisjoint(low)):
            self._reload(low, result)
        result["__sls__"] = low.get("__sls__")
        stamp.mark(result)
        result["__id__"] = f"listener_{low['__id__']}" if self.why[stamp.tag].reason == "listen" else low["__id__"]
        self._done.setdefault(chunk, result)
        self.results[stamp.tag], self.why[stamp.tag] = result, why
        if low.get("no_log"):
            self._hidden.add(stamp.tag)
        for part in result.pop(SUB_STATES, None) or ():
            self._add_sub_state(stamp.tag, part)
        if ctx.on_progress or "fire_event" in low or self._sends_events:
            reporting.state_ended(ctx, chunk, stamp.tag, result, why, len(self.chunks))
        if result["result"] is False and not ctx.test and low.get("failhard", ctx.opts.failhard):
            self._stopped = True

    def _add_sub_state(self, parent: str, part: Result) -> None:
        """It counts in the run's outcome, while requisites see only the state that gave it."""
        tag, whole = self._unused("_|-".join(str(part["low"][key]) for key in TAG_KEYS)), self.results[parent]
        self.why[tag], self.parents[tag] = self.why[parent], parent
        self.results[tag] = {
            **{key: whole[key] for key in ("name", "__sls__", "__id__")},
            **plain_result(None if part["result"] is None else bool(part["result"]), part.get("comment", "")),
            "changes": part["changes"],
            "start_time": part.get("start_time", whole["start_time"]),
            "duration": part.get("duration", 0.0),
            "__state_ran__": True,
            "__run_num__": self._numbered,
        }
        self._numbered += 1
        if parent in self._hidden:
            self._hidden.add(tag)

    def _reload(self, low: Low, result: Result) -> None:
        ctx = self.ctx
        try:
            if low.get("reload_grains"):
                ctx.reload_grains()
            if low.get("reload_pillar") and self._refresh_pillar:
                self._refresh_pillar()
            if low.get("force_reload_modules") or (low.get("reload_modules") and result["changes"]):
                ctx.reload_modules()
            elif low["state"] in _INSTALLERS and result["changes"]:
                importlib.invalidate_caches()
                ctx.catalog.reload()
        except Exception as error:
            result["result"] = False
            result["comment"] = f"{result['comment']}\nThe reload failed: {describe(error)}".lstrip()

    def _preview_targets(self, chunk: Chunk) -> None:
        """Dry-run the targets of a `prereq`, and first those of their own."""
        pending = list(chunk.needs["prereq"])
        while pending:
            target = pending[-1]
            if unseen := [each for each in target.needs.get("prereq", ()) if each not in self._previews]:
                pending += unseen
            elif pending.pop() not in self._previews:
                why = decide(target, self._done, self._previews)
                if self.controls.why_disabled(target):
                    self._previews[target] = plain_result(True, "")
                elif why.ran:
                    with pretending(self.ctx):
                        self._previews[target] = Execution(self, self.ctx, target, why).result()
                else:
                    skipped = self._skipped(target, why)
                    if why.reason in ("onchanges_unmet", "onfail_unmet") and target not in self._done:
                        self._start(target, why)  # Nothing can alter this now, and Salt reports it first.
                    self._previews[target] = skipped

    def _notify_listeners(self) -> None:
        """They go in the order of the states that declared the `listen` or `listen_in`."""
        done = self._done
        due: dict[Chunk, list[Chunk]] = {}
        for chunk in (each for each in self.chunks if each.listens):
            if causes := [each for each in dict.fromkeys(chunk.listens) if each in done and changed(done[each])]:
                due[chunk] = causes
        place = {chunk: number for number, chunk in enumerate(self.chunks)} if due else {}
        for chunk in sorted(
            due, key=lambda chunk: min(place[each if "listen_in" in each.low else chunk] for each in due[chunk])
        ):
            low = chunk.low
            tag = f"{low['state']}_|-listener_{low['__id__']}_|-{low['name']}_|-mod_watch"
            self._start(chunk, Why(True, "listen", due[chunk]), tag)


def _not_run(chunk: Chunk, result: bool | None, comment: str) -> Result:
    return {"name": chunk.low["name"], **plain_result(result, comment), "__state_ran__": False}


def _prefetch(ctx: Context, chunks: Sequence[Chunk]) -> None:
    """Have every `salt://` source of the run travel in one batch for each environment."""
    wanted: dict[str, dict[str, None]] = {}
    for chunk in chunks:
        source = chunk.low.get("source")
        for url in source[:1] if isinstance(source, list) else [source]:
            if isinstance(url, str) and url.startswith(SCHEME) and chunk.low["state"] != "archive":
                with contextlib.suppress(NatronError):  # The state reports it at its turn.
                    path, saltenv = parse_salt_url(url, chunk.low.get("saltenv") or chunk.low.get("__env__") or "base")
                    wanted.setdefault(saltenv, {})[path] = None
    for saltenv, paths in wanted.items():
        with contextlib.suppress(NatronError):
            ctx.fileserver.prefetch(paths, saltenv)
