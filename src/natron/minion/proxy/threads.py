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
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from natron.config import Config
from natron.devices import pool
from natron.devices.deadline import STOP, Stop
from natron.devices.device import Device
from natron.devices.faults import Stopped
from natron.errors import LinkError, NatronError
from natron.minion.work import Work
from natron.minion.worker import perform
from natron.wire.frames import pack, unpack

log = logging.getLogger(__name__)

Operate = Callable[[str, dict[str, Any]], Any]


class Threads:
    """A thread cannot be killed. A killed job ends for its caller at once, and its thread at the next checkpoint."""

    def __init__(self, opts: Config, device: Device, operate: Operate) -> None:
        self._opts = opts
        self._device = device
        self._operate = operate
        self._running: dict[int, tuple[Stop, asyncio.Future[str]]] = {}

    async def run(self, token: int) -> str:
        stop, ending = self._running[token] = Stop(), asyncio.get_running_loop().create_future()
        try:
            work = self._operate("work.take", {"token": token})
            pool.start(self._opts["id"], contextvars.Context(), partial(self._work, work, stop, ending))
            return await ending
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

    def _work(self, work: Work, stop: Stop, ending: asyncio.Future[str]) -> None:
        STOP.set(stop)
        loop, how = ending.get_loop(), "ended"
        control, progress = (_LoopLink(loop, self._operate, each, work) for each in (stop, Stop()))
        try:
            perform(self._opts, work.token, control, progress=progress, device=self._device, checkpoint=stop.check)
        except Stopped:
            how = "was stopped"
        except BaseException as error:
            how = f"failed: {type(error).__name__}: {error}"
            log.log(logging.DEBUG if isinstance(error, NatronError) else logging.ERROR, "A job %s", how, exc_info=True)
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(_settle, ending, how)


def _settle(ending: asyncio.Future[str], how: str) -> None:
    if not ending.done():
        ending.set_result(how)


class _LoopLink:
    """A thread's line to its agent. Values are packed as on a socket, so that neither side shares the other's."""

    def __init__(self, loop: asyncio.AbstractEventLoop, operate: Operate, stop: Stop, work: Work) -> None:
        self._loop = loop
        self._work = work
        self._operate = operate
        self._stop = stop

    def request(self, op: str, /, **params: Any) -> Any:
        self._stop.check()
        if self._loop.is_closed():
            raise Stopped
        # Every job makes these two requests, and a round trip between threads costs as much as a short command.
        if op == "work.take":
            return self._work
        if op == "work.done":
            self._loop.call_soon_threadsafe(self._operate, op, unpack(pack(params)))
            return None
        try:
            return unpack(asyncio.run_coroutine_threadsafe(self._ask(op, unpack(pack(params))), self._loop).result())
        except concurrent.futures.CancelledError:
            raise Stopped from None

    def stream(self, op: str, /, **params: Any) -> Iterator[Any]:
        raise LinkError(f"A device's job cannot stream {op}")

    async def _ask(self, op: str, params: dict[str, Any]) -> bytes:
        answer = self._operate(op, params)
        return pack(await answer if inspect.isawaitable(answer) else answer)
