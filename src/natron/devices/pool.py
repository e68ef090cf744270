"""Threads that are used again, since starting one among hundreds costs more than a short command."""

from __future__ import annotations

import contextvars
import os
import queue
import threading
from collections.abc import Callable

IDLE_SECONDS = 60.0

_Errand = tuple[str, contextvars.Context, Callable[[], None]]
_idle: list[queue.SimpleQueue[_Errand]] = []
os.register_at_fork(after_in_child=_idle.clear)


def start(name: str, context: contextvars.Context, call: Callable[[], None]) -> None:
    """Run `call` at once. It never queues behind another, which may be stuck on its device for good."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = queue.SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), daemon=True).start()
    inbox.put((name, context, call))


def _serve(inbox: queue.SimpleQueue[_Errand]) -> None:
    errand: _Errand | None = inbox.get()
    while errand:
        threading.current_thread().name = errand[0]
        errand[1].run(errand[2])
        errand = None  # An idle thread must not keep its last job's data.
        errand = _next_errand(inbox)


def _next_errand(inbox: queue.SimpleQueue[_Errand]) -> _Errand | None:
    _idle.append(inbox)
    try:
        return inbox.get(timeout=IDLE_SECONDS)
    except queue.Empty:
        try:
            _idle.remove(inbox)
        except ValueError:  # It was picked just now.
            return inbox.get()
        return None
