"""Does each piece of rendering in a fork, so that a newer edit can end it and a template cannot hang the server."""

from __future__ import annotations

import asyncio
import contextlib
import importlib
import multiprocessing
import signal
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TypeVar

from natron.errors import NatronError

T = TypeVar("T")
LONGEST_SECONDS = 60


async def in_child(work: Callable[[], T]) -> T:
    """What `work` gives, or a `NatronError`. Cancelling kills the child."""
    forks, loop, answered = multiprocessing.get_context("fork"), asyncio.get_running_loop(), asyncio.Event()
    ours, theirs = forks.Pipe(duplex=False)
    child = forks.Process(target=_answer, args=(work, theirs), daemon=True)
    with ours:
        with theirs:
            child.start()
        loop.add_reader(ours, answered.set)
        try:
            await answered.wait()
            result, fault, modules = ours.recv()
        except (EOFError, OSError):
            message = f"The check crashed, or took more than {LONGEST_SECONDS} seconds"
            raise NatronError(message, hint="Look for a template that loops without end") from None
        finally:
            loop.remove_reader(ours)
            child.kill()  # The next start collects its exit status.
    for name in modules:  # So that later children need not import them again.
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    if fault:
        raise NatronError(fault)
    return result


def _answer(work: Callable[[], object], pipe: Connection) -> None:
    for number in (signal.SIGALRM, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    signal.alarm(LONGEST_SECONDS)
    inherited, result, fault = set(sys.modules), None, None
    try:
        result = work()
    except (NatronError, OSError) as error:
        fault = str(error)
    except Exception as error:
        fault = f"Internal error: {type(error).__name__}: {error}"
    with contextlib.suppress(BrokenPipeError):
        pipe.send((result, fault, [name for name in sys.modules if name not in inherited]))
