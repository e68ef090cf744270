"""Runs `parallel: True` states in threads, since a fork could not share the line to the master."""

from __future__ import annotations

import concurrent.futures as futures
import contextvars
import copy
import time
from typing import TYPE_CHECKING

from natron.engine.chunk import Chunk
from natron.engine.execution import Execution
from natron.engine.reporting import Stamp
from natron.engine.requisites import Result, Why
from natron.host.host import Host
from natron.sdk.catalog import BoundFunctions

if TYPE_CHECKING:
    from natron.engine.run import Run
    from natron.sdk.context import Context

DEFAULT_MOST_PARALLEL = 64
Ended = tuple[Execution, Stamp, Result]


class Background:
    """The parallel states of a run that have not been recorded yet, and the states that wait for them."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._pool = futures.ThreadPoolExecutor(run.ctx.opts.state_max_parallel or DEFAULT_MOST_PARALLEL)
        self._running: dict[Chunk, futures.Future[Ended]] = {}
        self._held: dict[Chunk, None] = {}

    def __bool__(self) -> bool:
        return bool(self._running or self._held)

    def start(self, chunk: Chunk, why: Why, stamp: Stamp) -> None:
        execution = Execution(self._run, _branch(self._run.ctx), chunk, why)

        def take() -> Ended:
            begun = stamp._replace(began=time.time(), counter=time.perf_counter())  # It may have waited for a thread.
            result = execution.result()
            return execution, begun, result | {"duration": begun.elapsed(), "__parallel__": True}

        self._running[chunk] = self._pool.submit(contextvars.copy_context().run, take)

    def holds_back(self, chunk: Chunk) -> bool:
        """Set a state aside if it needs a result that is not in yet. A `prereq` needs those of its target's too."""
        previewed = [chunk]
        seen = {chunk}
        for each in previewed:
            for kind, targets in each.needs.items():
                if kind == "prereq":
                    previewed += [target for target in targets if target not in seen]
                    seen.update(targets)
                elif (each is chunk or kind != "prerequired") and any(map(self._is_open, targets)):
                    self._held[chunk] = None
                    return True
        return False

    def ended(self, wait: bool) -> list[Ended]:
        if wait:
            futures.wait(self._running.values(), return_when=futures.FIRST_COMPLETED)
        over = [chunk for chunk, future in self._running.items() if future.done()]
        if over:
            self._run.ctx.host.outside_changes += 1
        return [self._running.pop(chunk).result() for chunk in over]

    def release(self) -> list[Chunk]:
        """The states that were set aside, in order. Those that must still wait are set aside again when offered."""
        held, self._held = list(self._held), {}
        return held

    def close(self) -> None:
        self._pool.shutdown()

    def _is_open(self, chunk: Chunk) -> bool:
        return chunk in self._running or chunk in self._held


def _branch(ctx: Context) -> Context:
    """A context with the same grains, pillar and plugins, but its own current state, shell and providers."""
    branch = copy.copy(ctx)
    vars(branch).pop("renderer", None)
    branch.opts = ctx.opts.copy()
    branch.functions = BoundFunctions(branch)
    branch.host = Host(ctx.host.opts, ctx.grains, copy.copy(ctx.host.shell))
    return branch
