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

from natron.host.shell import group_listeners

log = logging.getLogger(__name__)

_REQUEST = struct.Struct("!Q")
_REPORT = struct.Struct("!QBi")
_GROUP = struct.Struct("ii?")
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


class _Commands:
    """The process groups that workers are waiting for. A worker that is killed cannot end its own."""

    def __init__(self) -> None:
        self.news, self._reports = os.pipe()
        os.set_blocking(self.news, False)
        self._workers: dict[int, int] = {}

    def report_from_here(self) -> None:
        os.close(self.news)
        worker = os.getpid()

        def report(group: int, is_running: bool) -> None:
            with contextlib.suppress(OSError):  # The server has gone with its daemon.
                os.write(self._reports, _GROUP.pack(worker, group, is_running))

        group_listeners.append(report)

    def catch_up(self) -> None:
        with contextlib.suppress(BlockingIOError):
            while True:
                for worker, group, is_running in _GROUP.iter_unpack(os.read(self.news, 64 * _GROUP.size)):
                    if is_running:
                        self._workers[group] = worker
                    else:
                        self._workers.pop(group, None)

    def end_those_of(self, worker: int) -> None:
        self.catch_up()
        for group in [group for group, owner in self._workers.items() if owner == worker]:
            del self._workers[group]
            with contextlib.suppress(OSError):
                os.killpg(group, signal.SIGKILL)


def _serve(daemon: socket.socket, work: Callable[[int], None], prepare: Callable[[], None]) -> None:
    prepare()
    woken, wake = socket.socketpair()
    wake.setblocking(False)
    signal.set_wakeup_fd(wake.fileno(), warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)  # It follows its daemon. Unlike SIG_IGN, programs do not inherit this.
    tokens: dict[int, int] = {}
    commands = _Commands()

    def start(token: int) -> None:
        try:
            pid = os.fork()
        except OSError as error:
            daemon.sendall(_REPORT.pack(token, _NOT_STARTED, error.errno))
            return
        if pid == 0:
            _become_worker(daemon, woken, wake)
            commands.report_from_here()
            _exit_after(lambda: work(token))
        tokens[pid] = token
        daemon.sendall(_REPORT.pack(token, _STARTED, pid))

    with contextlib.suppress(OSError):
        while True:
            ready = select.select([daemon.fileno(), woken.fileno(), commands.news], [], [])[0]
            if commands.news in ready:
                commands.catch_up()
            if daemon.fileno() in ready:
                if len(request := daemon.recv(_REQUEST.size, socket.MSG_WAITALL)) < _REQUEST.size:
                    break
                if (token := _REQUEST.unpack(request)[0]) == _GOODBYE:
                    return
                start(token)
            if woken.fileno() not in ready:
                continue
            woken.recv(4096)
            while tokens and (ended := os.waitpid(-1, os.WNOHANG))[0]:
                commands.end_those_of(ended[0])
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
