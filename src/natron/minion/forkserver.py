"""Runs each piece of work in a child of a warm process that has no threads, sockets or event loop to inherit."""

from __future__ import annotations

import asyncio
import contextlib
import gc
import logging
import os
import select
import signal
import socket
import struct
import sys
from collections.abc import Callable
from typing import NoReturn

log = logging.getLogger(__name__)

_REQUEST = struct.Struct("!Q")
_REPORT = struct.Struct("!QBi")
_GOODBYE = 0
_STARTED, _EXITED, _NOT_STARTED = range(3)
_TERM_GRACE = 1.0


class Stopped(BaseException):
    """Unwinds a worker that was asked to stop, so that it ends its command and removes its temporary files."""


class ForkServer:
    """An `Executor`. Make it before the event loop or any thread starts; `work` is called in each child.

    `prepare` is called once, in the server.
    """

    def __init__(self, work: Callable[[int], None], prepare: Callable[[], None]) -> None:
        self._socket, theirs = socket.socketpair()
        gc.collect()
        gc.freeze()  # Otherwise each collection writes to, and so copies, the pages that the processes share.
        if os.fork() == 0:
            self._socket.close()
            _exit_after(lambda: _serve(theirs, work, prepare))
        theirs.close()
        self._pids: dict[int, int] = {}
        self._early_signals: dict[int, int] = {}
        self._endings: dict[int, asyncio.Future[str]] = {}
        self._writer: asyncio.StreamWriter

    async def connect(self) -> asyncio.Task[None]:
        """Start listening to the server. The task ends if the server dies."""
        reader, self._writer = await asyncio.open_connection(sock=self._socket)
        return asyncio.create_task(self._read_reports(reader))

    def leave(self) -> None:
        """Let running workers finish without this daemon. If it dies without saying so, they are stopped."""
        self._writer.write(_REQUEST.pack(_GOODBYE))

    async def run(self, token: int) -> str:
        ending = self._endings[token] = asyncio.get_running_loop().create_future()
        self._writer.write(_REQUEST.pack(token))
        return await ending

    def pid(self, token: int) -> int | None:
        return self._pids.get(token)

    def signal(self, token: int, number: int) -> None:
        if token not in self._pids:
            if token in self._endings:
                self._early_signals[token] = number
        elif number == signal.SIGKILL:
            self._kill(token, signal.SIGTERM)
            asyncio.get_running_loop().call_later(_TERM_GRACE, self._kill, token, signal.SIGKILL)
        else:
            self._kill(token, number)

    def _kill(self, token: int, number: int) -> None:
        if pid := self._pids.get(token):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    async def _read_reports(self, reader: asyncio.StreamReader) -> None:
        with contextlib.suppress(asyncio.IncompleteReadError, OSError):
            while True:
                token, kind, value = _REPORT.unpack(await reader.readexactly(_REPORT.size))
                early_signal = self._early_signals.pop(token, None)
                if kind == _STARTED:
                    self._pids[token] = value
                    if early_signal:
                        self.signal(token, early_signal)
                    continue
                self._pids.pop(token, None)
                if not (ending := self._endings.pop(token)).done():
                    ending.set_result(_describe(kind, value))


def _describe(kind: int, value: int) -> str:
    if kind == _NOT_STARTED:
        return f"could not be started: {os.strerror(value)}"
    return f"was killed by signal {-value}" if value < 0 else f"exited with status {value}"


def _exit_after(body: Callable[[], None]) -> NoReturn:
    """Run a forked child's whole life: it must never return into its parent's code."""
    status = 1
    try:
        body()
        status = 0
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else 1
    except (Stopped, KeyboardInterrupt):
        pass
    except Exception:
        log.exception("A worker failed")
    finally:
        with contextlib.suppress(OSError, ValueError):
            sys.stdout.flush()
        os._exit(status)


def _serve(daemon: socket.socket, work: Callable[[int], None], prepare: Callable[[], None]) -> None:
    prepare()
    woken, wake = socket.socketpair()
    wake.setblocking(False)
    signal.set_wakeup_fd(wake.fileno(), warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)  # It follows its daemon. Unlike SIG_IGN, programs do not inherit this.
    tokens: dict[int, int] = {}

    def start(token: int) -> None:
        try:
            pid = os.fork()
        except OSError as error:
            daemon.sendall(_REPORT.pack(token, _NOT_STARTED, error.errno))
            return
        if pid == 0:
            _become_worker(daemon, woken, wake)
            _exit_after(lambda: work(token))
        tokens[pid] = token
        daemon.sendall(_REPORT.pack(token, _STARTED, pid))

    with contextlib.suppress(OSError):
        while True:
            if daemon in select.select([daemon, woken], [], [])[0]:
                if len(request := daemon.recv(_REQUEST.size, socket.MSG_WAITALL)) < _REQUEST.size:
                    break
                if (token := _REQUEST.unpack(request)[0]) == _GOODBYE:
                    return
                start(token)
                continue
            woken.recv(4096)
            while tokens and (ended := os.waitpid(-1, os.WNOHANG))[0]:
                report = _REPORT.pack(tokens.pop(ended[0]), _EXITED, os.waitstatus_to_exitcode(ended[1]))
                with contextlib.suppress(OSError):  # A goodbye may still be waiting to be read.
                    daemon.sendall(report)
    for pid in tokens:
        os.kill(pid, signal.SIGTERM)


def _become_worker(*inherited: socket.socket) -> None:
    def stop(*_: object) -> None:
        raise Stopped

    gc.set_threshold(200_000)  # As for `call`: a job makes many objects and little garbage.
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    for each in inherited:
        each.close()
