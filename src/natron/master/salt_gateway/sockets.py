"""The connections of Salt minions. None of them proves who made it, so all are held to limits."""

from __future__ import annotations

import asyncio
import logging
import socket
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sized
from typing import Any, cast

from natron.errors import LimitError, LinkError, NatronError
from natron.master.gate import MAX_STRANGERS, MAX_STRANGERS_PER_ADDRESS
from natron.master.salt_gateway.framing import Framing, Message, MsgpackStream, Zmtp

log = logging.getLogger(__name__)

MAX_MESSAGE, MAX_HELD = 128 << 20, 1 << 30
"""One message, and all that are on their way, from addresses at which a minion has proved itself."""
MAX_STRANGERS_MESSAGE, MAX_STRANGERS_HELD = 2 << 20, 64 << 20
"""The same from other addresses. A minion's first request holds its grains."""
MAX_UNSENT = 64 << 20
STALLED_SECONDS = 60
PING_SECONDS = 30
_IN_FLIGHT = 8
_SOCKETS_PER_MINION = 4
_KEEPALIVE = {"TCP_KEEPIDLE": 15, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 6}


class Sockets:
    def __init__(self, transport: str, accepted: Sized) -> None:
        self.open: set[Socket] = set()
        self.is_zeromq = transport == "zeromq"
        self._accepted = accepted
        self._by_address: Counter[str] = Counter()
        self._strangers: set[Socket] = set()
        self._held: Counter[bool] = Counter()
        self._addresses: dict[str, str] = {}
        self._minions_at: Counter[str] = Counter()

    def note_address(self, minion_id: str, address: str | None) -> None:
        """Where a minion last proved itself from, or None if its key is no longer accepted."""
        if (before := self._addresses.pop(minion_id, None)) is not None:
            _subtract(self._minions_at, before)
        if address is not None:
            self._addresses[minion_id] = address
            self._minions_at[address] += 1

    def is_known(self, address: str) -> bool:
        return address in self._minions_at

    def add(self, opened: Socket) -> None:
        self.open.add(opened)
        self._by_address[opened.address] += 1
        allowed = MAX_STRANGERS_PER_ADDRESS + _SOCKETS_PER_MINION * self._minions_at[opened.address]
        if self._by_address[opened.address] > allowed:
            raise LimitError("Too many connections come from its address")
        if not self.is_known(opened.address):
            self._strangers.add(opened)
            if len(self._strangers) > MAX_STRANGERS + _SOCKETS_PER_MINION * len(self._accepted):
                raise LimitError("Too many connections have yet to show an accepted key")

    def remove(self, closed: Socket) -> None:
        self.open.remove(closed)
        self._strangers.discard(closed)
        _subtract(self._by_address, closed.address)
        self.charge(closed, 0)

    def charge(self, reading: Socket, size: int) -> None:
        """Count the bytes of a socket's unfinished message."""
        was_known, before = reading.charged
        reading.charged = is_known, _ = self.is_known(reading.address), size
        self._held[was_known] -= before
        self._held[is_known] += size
        if size > before and self._held[is_known] > (MAX_HELD if is_known else MAX_STRANGERS_HELD):
            raise LimitError("Too much of other messages is on its way")

    async def drop_silent(self) -> None:
        """An idle socket stays, since ZeroMQ would only dial again, and might lose a request in doing so."""
        now = time.monotonic()
        for each in list(self.open):
            each.check(now)


class Socket(asyncio.Protocol):
    SOCKET_TYPE: bytes

    def __init__(self, sockets: Sockets) -> None:
        self.address = ""
        self.is_closed = False
        self.charged = False, 0
        self.framing: Framing
        self._sockets = sockets
        self._transport: asyncio.Transport
        self._heard = time.monotonic()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast("asyncio.Transport", transport)
        self.address = (transport.get_extra_info("peername") or ("unknown",))[0]
        self.framing = Zmtp(self._write, self.SOCKET_TYPE) if self._sockets.is_zeromq else MsgpackStream(self._write)
        try:
            self._sockets.add(self)
            raw = transport.get_extra_info("socket")
            raw.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for name in _KEEPALIVE.keys() & vars(socket).keys():
                raw.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _KEEPALIVE[name])
        except (LimitError, OSError) as error:
            self.close(error)
        else:
            self._read()

    def data_received(self, data: bytes) -> None:
        if not self.is_closed:
            self._heard = time.monotonic()
            self.framing.feed(data)
            self._read()

    def connection_lost(self, exc: BaseException | None) -> None:
        if not self.is_closed:
            self.is_closed = True
            self._sockets.remove(self)
            self._closed()

    def close(self, error: BaseException | None = None) -> None:
        if isinstance(error, NatronError) and not self.is_closed:
            log.warning("Dropped a Salt connection from %s: %s", self.address, error)
        self._transport.abort()
        self.connection_lost(error)

    def check(self, now: float) -> None:
        if self.framing.held and now - self._heard > STALLED_SECONDS:
            self.close(LinkError("It stopped in the middle of a message"))

    def _read(self) -> None:
        try:
            self._take_messages()
            if not self.is_closed:
                self._sockets.charge(self, self.framing.held)
        except NatronError as error:
            self.close(error)

    def _take_messages(self) -> None:
        raise NotImplementedError

    def _closed(self) -> None:
        raise NotImplementedError

    def _write(self, data: bytes) -> None:
        if self.is_closed or self._transport.is_closing():
            return
        is_known = self._sockets.is_known(self.address)
        if self._transport.get_write_buffer_size() > (MAX_UNSENT if is_known else 64 << 10):
            self.close(LimitError("It has stopped reading"))
        else:
            self._transport.write(data)


class RequestSocket(Socket):
    """One that came to `ret_port`. `answer` raises a `NatronError` for a message that costs it the connection."""

    SOCKET_TYPE = b"ROUTER"

    def __init__(self, sockets: Sockets, answer: Callable[[Message, str], Awaitable[Any]]) -> None:
        super().__init__(sockets)
        self._answer = answer
        self._serving: set[asyncio.Task[None]] = set()
        self._is_behind = self._is_paused = False

    def pause_writing(self) -> None:
        self._is_behind = True

    def resume_writing(self) -> None:
        self._is_behind = False
        self._read()

    def _take_messages(self) -> None:
        limit = MAX_MESSAGE if self._sockets.is_known(self.address) else MAX_STRANGERS_MESSAGE
        while not self.is_closed and not self._is_busy and (message := self.framing.take(limit)):
            self._serving.add(task := asyncio.create_task(self._serve(message)))
            task.add_done_callback(self._served)
        if self._is_busy != self._is_paused and not self._transport.is_closing():
            self._is_paused = self._is_busy
            (self._transport.pause_reading if self._is_paused else self._transport.resume_reading)()

    @property
    def _is_busy(self) -> bool:
        return self._is_behind or len(self._serving) >= _IN_FLIGHT

    async def _serve(self, message: Message) -> None:
        try:
            self.framing.reply(message, await self._answer(message, self.address))
        except Exception as error:
            if not isinstance(error, NatronError):
                log.exception("A Salt request from %s failed", self.address)
            self.close(error)

    def _served(self, task: asyncio.Task[None]) -> None:
        self._serving.remove(task)
        if self._is_paused:
            self._read()

    def _closed(self) -> None:
        """Requests that are under way go on: a return must be stored even if its sender has stopped waiting."""


class Subscriber(Socket):
    """One that came to `publish_port`. `attend` runs from when it has subscribed until it closes."""

    SOCKET_TYPE = b"PUB"

    def __init__(self, sockets: Sockets, attend: Callable[[Subscriber], asyncio.Task[None]]) -> None:
        super().__init__(sockets)
        self.is_identified = False
        self._attend = attend
        self._task: asyncio.Task[None] | None = None
        self._pinged = 0.0

    def check(self, now: float) -> None:
        super().check(now)
        if self._task is None:
            if now - self._heard > STALLED_SECONDS:
                self.close(TimeoutError())
        elif self._heard < self._pinged:
            if now - self._pinged > STALLED_SECONDS:
                self.close(LinkError(f"It was silent for {now - self._heard:.0f} seconds"))
        elif self.is_identified and now - self._heard > PING_SECONDS and self.framing.ping():
            self._pinged = now

    def _take_messages(self) -> None:
        while self.framing.take(16 << 10):  # Over TCP, a minion names itself. A probe will show whether that is true.
            pass
        if self.framing.is_subscribed and self._task is None and not self.is_closed:
            self._task = self._attend(self)

    def _closed(self) -> None:
        if self._task:
            self._task.cancel()


def _subtract(counts: Counter[str], key: str) -> None:
    counts[key] -= 1
    if not counts[key]:
        del counts[key]
