"""How a daemon has a function called in a child process: it sends a `Task`, and gets a `Reply` or a `Failure`.

Run as a program, this is such a child. It ends when its parent stops sending.
"""

from __future__ import annotations

import contextlib
import io
import logging
import math
import os
import pkgutil
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from typing import IO, Any, Concatenate, ParamSpec

import msgspec

from natron.errors import NatronError
from natron.wire.frames import HEADER, Failure, Reply, pack, unpack

log = logging.getLogger("natron.wire.child")  # As a program, its name is __main__.

P = ParamSpec("P")
COMMAND = (sys.executable, "-P", "-m", "natron.wire.child")
_CRASH = "Crash"


class Task(msgspec.Struct, array_like=True):
    """A call of `package.module:name`. Its arguments and its answer travel as plain data."""

    function: str
    args: Sequence[Any] = ()
    kwargs: dict[str, Any] = {}
    deadline: float | None = None
    settings: bytes = b""
    """The pickled `Config` that this and the child's later tasks get as their first argument."""

    @classmethod
    def of(cls, function: Callable[Concatenate[Any, P], object], /, *args: P.args, **kwargs: P.kwargs) -> Task:
        """The child supplies the first argument: a master's settings, or a minion's `Context`."""
        return cls(f"{function.__module__}:{function.__name__}", args, kwargs)

    def perform(self, *first: Any, log_level: int = logging.ERROR) -> Reply | Failure:
        try:
            return Reply(0, msgspec.Raw(pack(pkgutil.resolve_name(self.function)(*first, *self.args, **self.kwargs))))
        except NatronError as error:
            log.debug("%s raised", self.function, exc_info=True)
            return Failure.of(0, error)
        except Exception as error:
            log.log(log_level, "%s raised", self.function, exc_info=True)
            return Failure(0, _CRASH, f"{type(error).__name__}: {error}")


def value_of(answer: Any) -> Any:
    """What a task returned, given its answer as it arrived. Its fault is raised."""
    message = msgspec.convert(answer, Reply | Failure)
    if isinstance(message, Failure):
        raise message.error()
    return message.value


def with_length(message: Task | Reply | Failure) -> bytes:
    """As `frames.frame`, with no limit, since both ends are one program."""
    body = pack(message)
    return len(body).to_bytes(HEADER) + body


def _receive(stream: IO[bytes]) -> Any:
    """None at the end of the stream."""
    body = stream.read(int.from_bytes(stream.read(HEADER)))
    return unpack(body) if body else None


def in_child(function: str, calls: Sequence[Sequence[Any]]) -> list[Any]:
    """Call a function once with each list of arguments, in an interpreter that takes its imports away with it.

    A call that is refused gives its error.
    """
    tasks = b"".join(with_length(Task(function, args)) for args in calls)
    done = subprocess.run(COMMAND, input=tasks, capture_output=True, check=False)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise NatronError(f"{function} failed: {reason or f'exit status {done.returncode}'}")
    stream = io.BytesIO(done.stdout)
    answers = [msgspec.convert(_receive(stream), Reply | Failure) for _ in calls]
    for answer in answers:
        if isinstance(answer, Failure) and answer.kind == _CRASH:
            raise NatronError(f"{function} failed: {answer.message}")
    return [answer.error() if isinstance(answer, Failure) else answer.value for answer in answers]


async def made_in_child(function: str, *args: Any) -> Any:
    """One call, for code with an event loop. A refusal is raised."""
    import asyncio

    [made] = await asyncio.to_thread(in_child, function, [args])
    if isinstance(made, NatronError):
        raise made
    return made


def _serve(incoming: IO[bytes], outgoing: IO[bytes]) -> None:
    first = []
    while fields := _receive(incoming):
        task = Task(*fields)
        if task.settings:
            import pickle

            from natron.logs import setup_logging

            first = [pickle.loads(task.settings)]
            setup_logging(*first)
        signal.alarm(math.ceil(task.deadline) + 5 if task.deadline else 0)  # In case the parent is gone by then.
        answer = task.perform(*first)
        signal.alarm(0)
        outgoing.write(with_length(answer))
        outgoing.flush()


if __name__ == "__main__":
    if len(sys.argv) == 1:
        _serve(sys.stdin.buffer, sys.stdout.buffer)
    else:  # Users' code may print, so a worker has a socket of its own.
        os.set_inheritable(channel := int(sys.argv[1]), False)
        with contextlib.suppress(ConnectionError), open(channel, "rb") as tasks, open(os.dup(channel), "wb") as replies:
            _serve(tasks, replies)
