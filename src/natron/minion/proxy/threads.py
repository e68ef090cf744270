"""Runs a device's work in threads, since a fork would break its live session."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import contextvars
import inspect
import logging
import os
import signal
from collections.abc import Callable
from functools import partial
from typing import Any

from natron.config import Config
from natron.devices import pool
from natron.devices.deadline import STOP, Stop
from natron.devices.device import Device
from natron.devices.faults import Stopped
from natron.errors import NatronError
from natron.minion.spool import Spool
from natron.minion.work import FinishWork, TakeWork, Work
from natron.minion.worker import do_job, do_task, keep_return, node_for
from natron.node.node import Node
from natron.node.returns import Return
from natron.ports import Link
from natron.wire.frames import pack, unpack

log = logging.getLogger(__name__)

Operate = Callable[[str, dict[str, Any]], Any]
_Ending = asyncio.Future[Return | str]
"""A job's return or, if there is none, how its thread ended."""


class Threads:
    """A thread cannot be killed. A killed job ends for its caller at once, and its thread at the next checkpoint."""

    def __init__(self, opts: Config, device: Device, operate: Operate) -> None:
        self._opts = opts
        self._device = device
        self._operate = operate
        self._spool = Spool(opts.paths)
        self._running: dict[int, tuple[Stop, _Ending]] = {}

    async def run(self, token: int) -> str:
        """The disk is used here, on the loop. In a thread, each system call would wake one of hundreds more."""
        loop = asyncio.get_running_loop()
        stop, ending = self._running[token] = Stop(), loop.create_future()
        try:
            work = self._operate(TakeWork.op, vars(TakeWork(token)))
            node = node_for(self._opts, work, _LoopLink(loop, self._operate, stop), self._device)
            node.look_for_user_plugins()
            with self._spool.running(work.order, work.own) if work.order else contextlib.nullcontext():
                await asyncio.sleep(0)  # The other devices of this job get this far before any thread starts.
                pool.start(self._opts.id, contextvars.Context(), partial(self._work, node, work, stop, ending))
                if isinstance(ended := await ending, str):
                    return ended
                self._operate(FinishWork.op, vars(FinishWork(token, keep_return(self._spool, work, ended))))
            return "ended"
        except (RuntimeError, NatronError) as error:
            return f"could not be started: {error}"
        finally:
            del self._running[token]

    def pid(self, token: int) -> int | None:
        return os.getpid() if token in self._running else None

    def signal(self, token: int, number: int) -> None:
        if token in self._running and number in (signal.SIGTERM, signal.SIGKILL, signal.SIGINT):
            stop, ending = self._running[token]
            stop.set()
            _settle(ending, f"was killed by signal {number}")

    def _work(self, node: Node, work: Work, stop: Stop, ending: _Ending) -> None:
        STOP.set(stop)
        loop = ending.get_loop()
        ended: Return | str = "ended"
        try:
            stop.check()
            if work.order:
                ended = do_job(node, work, _LoopLink(loop, self._operate, Stop()), stop.check)
            else:
                do_task(node, work)
        except Stopped:
            ended = "was stopped"
        except BaseException as error:
            ended = f"failed: {type(error).__name__}: {error}"
            level = logging.DEBUG if isinstance(error, NatronError) else logging.ERROR
            log.log(level, "A job %s", ended, exc_info=True)
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(_settle, ending, ended)


def _settle(ending: _Ending, ended: Return | str) -> None:
    if not ending.done():
        ending.set_result(ended)


class _LoopLink(Link):
    """A thread's line to its agent. Values are packed as on a socket, so that neither side shares the other's."""

    def __init__(self, loop: asyncio.AbstractEventLoop, operate: Operate, stop: Stop) -> None:
        self._loop = loop
        self._operate = operate
        self._stop = stop

    def request(self, op: str, /, **params: Any) -> Any:
        self._stop.check()
        if self._loop.is_closed():
            raise Stopped
        try:
            return unpack(asyncio.run_coroutine_threadsafe(self._ask(op, unpack(pack(params))), self._loop).result())
        except concurrent.futures.CancelledError:
            raise Stopped from None

    async def _ask(self, op: str, params: dict[str, Any]) -> bytes:
        answer = self._operate(op, params)
        return pack(await answer if inspect.isawaitable(answer) else answer)
