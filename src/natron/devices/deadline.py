"""Calls that can be walked away from. A library stuck on a device cannot be interrupted, so it gets a thread."""

from __future__ import annotations

import contextlib
import contextvars
import queue
import threading
from collections.abc import Callable
from typing import Any

from natron.devices import pool
from natron.devices.faults import Stopped


class Overdue(Exception):
    """The call has not ended, and may never."""


class Stop:
    """Lets another thread end a job at its next checkpoint, or in its wait for a device."""

    def __init__(self) -> None:
        self.is_set = False
        self.wake: Callable[[], None] = lambda: None

    def set(self) -> None:
        self.is_set = True
        self.wake()

    def check(self) -> None:
        if self.is_set:
            raise Stopped


STOP: contextvars.ContextVar[Stop | None] = contextvars.ContextVar("natron.devices.stop", default=None)
"""That of the job which this thread is running."""


def within(seconds: float, call: Callable[[], Any], late: Callable[[Any], None] = lambda _: None) -> Any:
    """The value of `call`. `late` disposes of one that comes when nobody is waiting any more."""
    stop = STOP.get() or Stop()
    bell: queue.SimpleQueue[None] = queue.SimpleQueue()  # Far cheaper than an Event, which is written in Python.
    deciding = threading.Lock()
    outcome: list[tuple[Any, BaseException | None]] = []
    abandoned = False

    def work() -> None:
        value, error = None, None
        try:
            value = call()
        except BaseException as raised:
            error = raised
        with deciding:
            outcome.append((value, error))
        bell.put(None)
        if abandoned and not error:
            late(value)

    stop.wake = lambda: bell.put(None)
    stop.check()
    pool.start("device call", contextvars.copy_context(), work)
    with contextlib.suppress(queue.Empty):
        bell.get(timeout=seconds)
    with deciding:
        abandoned = not outcome
    if abandoned:
        stop.check()
        raise Overdue(f"no answer within {seconds:g} seconds")
    value, error = outcome.pop()
    if error:
        raise error
    return value
