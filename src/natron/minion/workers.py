"""The daemon's side of its workers: hands work out, and collects the answers."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import os
import signal
from collections.abc import Callable
from typing import Any

from natron.errors import CommandError, NatronError
from natron.minion.work import Executor, FinishWork, TakeWork, Work
from natron.wire.child import Task, value_of
from natron.wire.control import UpdateEnviron

TASK_DEADLINE = 300.0
_tokens = itertools.count(int.from_bytes(os.urandom(6)) + 1)  # A worker of an earlier daemon must match none.


class WorkerLost(NatronError):
    """A worker ended without an answer."""


class Workers:
    def __init__(self, executor: Executor, snapshot: Callable[[], bytes]) -> None:
        self.executor = executor
        self.environ: dict[str, str | None] = {}
        """What `environ.setenv` has set for later jobs."""
        self._snapshot = snapshot
        self._offered: dict[int, Work] = {}
        self._answers: dict[int, asyncio.Future[Any]] = {}
        self._running: set[asyncio.Task[str]] = set()

    def update_environ(self, request: UpdateEnviron) -> None:
        self.environ = self.environ | request.values

    def new_work(self, **fields: Any) -> Work:
        return Work(next(_tokens), b"", **fields)

    async def run(self, work: Work) -> Any:
        """The worker's answer, as soon as it gives one."""
        work.snapshot, work.environ = self._snapshot(), self.environ
        self._offered[work.token] = work
        answer = self._answers[work.token] = asyncio.get_running_loop().create_future()
        ending = asyncio.create_task(self.executor.run(work.token))
        self._running.add(ending)
        ending.add_done_callback(self._running.discard)
        try:
            await asyncio.wait([answer, ending], return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._offered.pop(work.token, None)
            del self._answers[work.token]
        if not answer.done():
            raise WorkerLost(f"Its worker {ending.result()}")
        return answer.result()

    async def call(self, task: Task, deadline: float = TASK_DEADLINE) -> Any:
        """Have a worker perform a task that is to end."""
        work = self.new_work(task=task)
        try:
            return _value(await asyncio.wait_for(self.run(work), deadline))
        except TimeoutError:
            self.executor.signal(work.token, signal.SIGKILL)
            raise CommandError(f"It did not end within {deadline:g} seconds") from None

    async def keep(self, task: Task) -> None:
        """Have a worker perform a task for as long as it lasts. Cancelling this stops the worker."""
        work = self.new_work(task=task)
        try:
            _value(await self.run(work))
        finally:
            with contextlib.suppress(OSError):
                self.executor.signal(work.token, signal.SIGTERM)

    # Control operations

    def take(self, request: TakeWork) -> Work:
        if request.token not in self._offered:
            raise CommandError("That work is no longer wanted")
        return self._offered.pop(request.token)

    def done(self, request: FinishWork) -> None:
        if (future := self._answers.get(request.token)) and not future.done():
            future.set_result(request.answer)


def _value(answer: Any) -> Any:
    """A task's `LinkError` must not pass for the daemon's own."""
    try:
        return value_of(answer)
    except NatronError as error:
        raise CommandError(str(error)) from None
