"""A bounded pool of child processes for work that runs users' code, and so may be slow, leak or hang."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import pickle
import signal
import socket
import subprocess
from typing import Any

import msgspec

from natron.config import Config
from natron.errors import CommandError, LimitError
from natron.wire.child import COMMAND, Task, value_of, with_length
from natron.wire.frames import HEADER, unpack

log = logging.getLogger(__name__)

SLOW_SECONDS = 1.5
"""A task that takes longer gives up its turn, so that the queue moves on in another worker."""
TASKS_PER_WORKER = 500
_IDLE_SECONDS, _LAST_IDLE_SECONDS = 3, 60


class _Worker:
    def __init__(self) -> None:
        self.tasks = 0
        self.retirement: asyncio.TimerHandle | None = None
        self._socket, theirs = socket.socketpair()
        with theirs:
            command = [*COMMAND, str(theirs.fileno())]
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], process_group=0
            )
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    async def ask(self, opts: Config, task: Task) -> bytes:
        if self._streams is None:
            self._streams = await asyncio.open_unix_connection(sock=self._socket)
            task = msgspec.structs.replace(task, settings=pickle.dumps(opts))
        reader, writer = self._streams
        writer.write(with_length(task))
        self.tasks += 1
        return await reader.readexactly(int.from_bytes(await reader.readexactly(HEADER)))

    def stop(self, *, with_children: bool = False) -> None:
        if self.is_alive:
            if with_children:
                _end_commands(self._process.pid)
            with contextlib.suppress(ProcessLookupError):
                (os.killpg if with_children else os.kill)(self._process.pid, signal.SIGKILL)
        (self._streams[1] if self._streams else self._socket).close()
        self._reap()

    def _reap(self) -> None:
        if self.is_alive:
            asyncio.get_running_loop().call_later(0.1, self._reap)


def _end_commands(worker: int) -> None:
    """Each command that a worker runs leads a process group of its own."""
    import psutil

    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(worker).children():
            with contextlib.suppress(OSError):
                os.killpg(child.pid, signal.SIGKILL)


class WorkerPool:
    """`size` tasks run at once, not counting slow ones; there are never more than `limit` workers."""

    def __init__(self, opts: Config, size: int, limit: int, max_queued: int = 50_000) -> None:
        self.queued = 0
        self._opts = opts
        self._max_queued = max_queued
        self._turns = asyncio.Semaphore(size)
        self._room = asyncio.Semaphore(limit)
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()

    async def call(self, task: Task, *, subject: str, deadline: float | None = None) -> Any:
        """Have a worker perform a task. Cancelling this, or the deadline, kills the worker."""
        if self.queued >= self._max_queued:
            raise LimitError(f"{subject} was refused, since {self.queued} tasks are already waiting")
        self.queued += 1
        try:
            async with self._room:
                await self._turns.acquire()
                turn = contextlib.ExitStack()
                turn.callback(self._turns.release)
                slow = asyncio.get_running_loop().call_later(SLOW_SECONDS, turn.close)
                with turn:
                    try:
                        return await self._run(msgspec.structs.replace(task, deadline=deadline), subject)
                    finally:
                        slow.cancel()
        finally:
            self.queued -= 1

    async def _run(self, task: Task, subject: str) -> Any:
        worker = self._take()
        try:
            async with asyncio.timeout(task.deadline):
                answer = unpack(await worker.ask(self._opts, task))
        except BaseException as error:
            worker.stop(with_children=True)
            if isinstance(error, TimeoutError):
                raise LimitError(f"{subject} was stopped after {task.deadline:g} seconds") from None
            if isinstance(error, EOFError | OSError):
                raise CommandError(f"{subject} ended its worker process") from None
            raise
        finally:
            self._busy.discard(worker)
        self._rest(worker)
        return value_of(answer)

    def _take(self) -> _Worker:
        while self._idle and not self._idle[-1].is_alive:
            self._retire(self._idle[-1])
        worker = self._idle.pop() if self._idle else _Worker()
        if worker.retirement:
            worker.retirement.cancel()
        self._busy.add(worker)
        return worker

    def _rest(self, worker: _Worker) -> None:
        if worker.tasks >= TASKS_PER_WORKER:
            worker.stop()
            return
        seconds = _IDLE_SECONDS if self._idle else _LAST_IDLE_SECONDS
        worker.retirement = asyncio.get_running_loop().call_later(seconds, self._retire, worker)
        self._idle.append(worker)

    def _retire(self, worker: _Worker) -> None:
        if worker in self._idle:
            self._idle.remove(worker)
            worker.stop()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().stop()
        for worker in self._busy:
            worker.stop(with_children=True)
