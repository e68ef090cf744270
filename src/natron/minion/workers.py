"""The daemon's side of its workers: hands work out, and collects the answers."""

from __future__ import annotations

import asyncio
import itertools
import os
from collections.abc import Callable
from typing import Any

from natron.errors import CommandError, NatronError
from natron.minion.work import Executor, FinishWork, TakeWork, Work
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

    async def call(self, task: str, *arguments: Any, deadline: float = TASK_DEADLINE) -> Any:
        """Call `package.module:function` in a worker, with a `Context` and `arguments`. Values must be plain data."""
        work = self.new_work(task=task, arguments=list(arguments))
        try:
            value, reason = await asyncio.wait_for(self.run(work), deadline)
        except TimeoutError:
            self.executor.signal(work.token, 9)
            raise CommandError(f"It did not end within {deadline:g} seconds") from None
        if reason:
            raise CommandError(reason)
        return value

    # Control operations

    def take(self, request: TakeWork) -> Work:
        if request.token not in self._offered:
            raise CommandError("That work is no longer wanted")
        return self._offered.pop(request.token)

    def done(self, request: FinishWork) -> None:
        if (future := self._answers.get(request.token)) and not future.done():
            future.set_result(request.answer)
