"""A link for code with no event loop: commands, job workers and runners."""

from __future__ import annotations

import _thread
import contextlib
import os
import socket
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from natron import __version__
from natron.errors import LinkError
from natron.ports import Link
from natron.wire.frames import (
    LARGE_FRAME,
    MAX_FRAME,
    PROTOCOL,
    Failure,
    FrameReader,
    Heartbeat,
    Hello,
    Item,
    Message,
    Reply,
    Request,
    check_hello,
    frame,
)

T = TypeVar("T")
GREETING = frame(Hello(PROTOCOL, __version__, LARGE_FRAME))
QUIET_SECONDS = 5.0
"""After each such spell with no word from a daemon, it is asked for a heartbeat."""
PATIENCE = 20.0
"""A daemon that gives none for this long is frozen. One that is only busy with the request does answer."""


class Frozen(LinkError):
    """A daemon is there, and does not answer."""


class Answers:
    """What arrives on one socket, past the greeting and without the heartbeats."""

    def __init__(self) -> None:
        self._reader = FrameReader(LARGE_FRAME)
        self._greeted = False

    def feed(self, data: bytes) -> None:
        if not data:
            raise ConnectionResetError("it closed the connection")
        self._reader.feed(data)

    def take(self) -> Message | None:
        for message in self._reader:
            if not self._greeted:
                check_hello(message)
                self._greeted = True
            elif not isinstance(message, Heartbeat):
                return message
        return None


def value_of(answer: Message, peer: str) -> Any:
    """A request's last message as its value, or else its fault is raised."""
    if isinstance(answer, Reply):
        return answer.value
    raise answer.error() if isinstance(answer, Failure) else LinkError(f"Unexpected answer from {peer}")


class _Line:
    """One socket, carrying one request at a time."""

    def __init__(self, sock: socket.socket, patience: float | None) -> None:
        self.sock = sock
        self.pid = os.getpid()
        self._answers = Answers()
        self._unsent = GREETING
        self._patience = patience
        sock.settimeout(patience and QUIET_SECONDS)

    def send(self, data: bytes) -> None:
        rest, self._unsent = memoryview(self._unsent + data), b""
        while rest:
            rest = rest[self._patiently(self.sock.send, rest) :]

    def receive(self) -> Message:
        while (message := self._answers.take()) is None:
            self._answers.feed(self._patiently(self._listen, 1 << 18))
        return message

    def _listen(self, size: int) -> bytes:
        try:
            return self.sock.recv(size)
        except TimeoutError:
            self.send(frame(Heartbeat(asks=True)))
            raise

    def _patiently(self, step: Callable[[Any], T], argument: Any) -> T:
        """Spells are counted, not timed, so that this process's own suspension is not held against the peer."""
        waited = 0.0
        while True:
            try:
                return step(argument)
            except TimeoutError:
                if (waited := waited + QUIET_SECONDS) >= (self._patience or 0):
                    raise


class BlockingLink(Link):
    """Connects on first use. Threads, forked children and open streams each get a socket of their own."""

    def __init__(
        self, connect: Callable[[], socket.socket], peer: str, patience: float | None, largest: int = MAX_FRAME
    ) -> None:
        """With no `patience`, a frozen peer is waited for. `largest` is the largest frame that the peer reads."""
        self._connect = connect
        self._patience = patience
        self._largest = largest
        self._peer = peer
        self._idle: list[_Line] = []
        self._lock = _thread.allocate_lock()

    def request(self, op: str, /, **params: Any) -> Any:
        with self._line() as line:
            line.send(frame(Request(0, op, params), self._largest))
            answer = line.receive()
        return value_of(answer, self._peer)

    def stream(self, op: str, /, **params: Any) -> Iterator[Any]:
        with self._line() as line:
            line.send(frame(Request(0, op, params), self._largest))
            while isinstance(answer := line.receive(), Item):
                yield answer.value
        value_of(answer, self._peer)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().sock.close()

    @contextlib.contextmanager
    def _line(self) -> Iterator[_Line]:
        """Lend a line. One left in mid-answer is closed, which cancels its request."""
        line = self._take_idle() or _Line(self._connect(), self._patience)
        try:
            yield line
        except BaseException as error:
            line.sock.close()
            if isinstance(error, TimeoutError) and self._patience:
                raise frozen(self._peer, self._patience) from None
            if isinstance(error, OSError):
                raise LinkError(f"Lost the connection to {self._peer}: {error}") from None
            raise
        self._idle.append(line)

    def _take_idle(self) -> _Line | None:
        with self._lock:
            while self._idle:
                line = self._idle.pop()
                if line.pid == os.getpid() and not _has_ended(line.sock):
                    return line
                line.sock.close()
        return None


def _has_ended(sock: socket.socket) -> bool:
    """Whether the peer hung up while the line was idle, as a daemon does when it restarts."""
    import select

    poller = select.poll()
    poller.register(sock, select.POLLHUP | getattr(select, "POLLRDHUP", 0))
    return bool(poller.poll(0))


def local_link(path: str, daemon: str, patience: float | None = PATIENCE) -> BlockingLink:
    """A link to the Unix socket of the local `daemon`, "master" or "minion"."""

    def connect() -> socket.socket:
        sock = socket.socket(socket.AF_UNIX)
        sock.settimeout(patience)
        give_up = time.monotonic() + (patience or 0)
        while True:
            try:
                sock.connect(path)
                return sock
            except OSError as error:
                if not isinstance(error, BlockingIOError) or time.monotonic() > give_up:
                    sock.close()
                    raise unreachable(error, path, daemon) from None
            time.sleep(0.05)

    return BlockingLink(connect, f"the {daemon}", patience, LARGE_FRAME if daemon == "minion" else MAX_FRAME)


def frozen(peer: str, seconds: float) -> Frozen:
    hint = "It may be stopped or hung: see its log, or restart it. What it had already begun may still go ahead"
    return Frozen(f"No answer from {peer} for {seconds:g} seconds", hint=hint)


def unreachable(error: OSError, path: str, daemon: str) -> LinkError:
    if isinstance(error, BlockingIOError):  # Its queue of callers is full.
        return frozen(f"the {daemon}", PATIENCE)
    if isinstance(error, PermissionError):
        return LinkError(f"No permission to reach the {daemon} at {path}", hint="Run this as its user")
    hint = f"Start it with natron {daemon}, or name its config folder with -c"
    return LinkError(f"The {daemon} is not running: nothing listens at {path}", hint=hint, code="not-running")
