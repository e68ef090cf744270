"""A link for code with no event loop: commands, job workers and runners."""

from __future__ import annotations

import _thread
import contextlib
import os
import socket
from collections.abc import Callable, Iterator
from typing import Any

from natron import __version__
from natron.errors import LinkError
from natron.wire.frames import (
    PROTOCOL,
    Failure,
    FrameReader,
    Hello,
    Item,
    Message,
    Notice,
    Reply,
    Request,
    check_hello,
    frame,
)


class _Line:
    """One socket, carrying one request at a time."""

    def __init__(self, sock: socket.socket) -> None:
        self.sock = sock
        self.pid = os.getpid()
        self._reader = FrameReader()
        self._unsent = frame(Hello(PROTOCOL, __version__))
        self._greeted = False

    def send(self, data: bytes) -> None:
        data, self._unsent = self._unsent + data, b""
        self.sock.sendall(data)

    def receive(self) -> Message:
        while True:
            for message in self._reader:
                if self._greeted:
                    return message
                check_hello(message)
                self._greeted = True
            if not (data := self.sock.recv(1 << 18)):
                raise ConnectionResetError("it closed the connection")
            self._reader.feed(data)


class BlockingLink:
    """Connects on first use. Threads, forked children and open streams each get a socket of their own."""

    def __init__(self, connect: Callable[[], socket.socket], peer: str) -> None:
        self._connect = connect
        self._peer = peer
        self._idle: list[_Line] = []
        self._lock = _thread.allocate_lock()

    def request(self, op: str, /, **params: Any) -> Any:
        with self._line() as line:
            line.send(frame(Request(0, op, params)))
            answer = line.receive()
        if isinstance(answer, Reply):
            return answer.value
        raise self._fault(answer)

    def stream(self, op: str, /, **params: Any) -> Iterator[Any]:
        with self._line() as line:
            line.send(frame(Request(0, op, params)))
            while isinstance(answer := line.receive(), Item):
                yield answer.value
        if not isinstance(answer, Reply):
            raise self._fault(answer)

    def notify(self, op: str, /, **params: Any) -> None:
        """Send a request that wants no answer."""
        with self._line() as line:
            line.send(frame(Notice(op, params)))

    def close(self) -> None:
        while self._idle:
            self._idle.pop().sock.close()

    @contextlib.contextmanager
    def _line(self) -> Iterator[_Line]:
        """Lend a line. One left in mid-answer is closed, which cancels its request."""
        line = self._take_idle() or _Line(self._connect())
        try:
            yield line
        except BaseException as error:
            line.sock.close()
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

    def _fault(self, answer: Message) -> Exception:
        return answer.error() if isinstance(answer, Failure) else LinkError(f"Unexpected answer from {self._peer}")


def _has_ended(sock: socket.socket) -> bool:
    """Whether the peer hung up while the line was idle, as a daemon does when it restarts."""
    import select

    poller = select.poll()
    poller.register(sock, select.POLLHUP | getattr(select, "POLLRDHUP", 0))
    return bool(poller.poll(0))


def local_link(path: str, daemon: str) -> BlockingLink:
    """A link to the Unix socket of the local `daemon`, "master" or "minion"."""

    def connect() -> socket.socket:
        sock = socket.socket(socket.AF_UNIX)
        try:
            sock.connect(path)
        except OSError as error:
            sock.close()
            raise unreachable(error, path, daemon) from None
        return sock

    return BlockingLink(connect, f"the {daemon}")


def unreachable(error: OSError, path: str, daemon: str) -> LinkError:
    if isinstance(error, PermissionError):
        return LinkError(f"No permission to reach the {daemon} at {path}", hint="Run this as its user")
    hint = f"Start it with natron {daemon}, or name its config folder with -c"
    return LinkError(f"The {daemon} is not running: nothing listens at {path}", hint=hint)
