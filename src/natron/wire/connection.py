"""One end of a link in a daemon. Either end may make requests, and a fault ends only this connection."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
import logging
import ssl
import time
from collections.abc import AsyncGenerator
from typing import Any, Protocol, cast

from natron import __version__
from natron.errors import LimitError, LinkError, NatronError
from natron.ports import Answer, Operation
from natron.wire import frames
from natron.wire.frames import Cancel, Failure, Heartbeat, Item, Message, Notice, Reply, Request, frame
from natron.wire.tls import TlsSession

log = logging.getLogger(__name__)

MAX_IN_FLIGHT = 64
"""With this many of a peer's requests unanswered, its further messages wait unread."""
MAX_UNSENT = 4 * frames.MAX_FRAME
"""A peer that lets this much pile up has stopped reading, and is dropped."""
_BUSY_SECONDS = 0.5
"""While a long message arrives, its sender hears this often that it does. Its own questions wait behind it."""


class Handler(Protocol):
    """What a daemon does with its connections."""

    def opened(self, connection: Connection) -> None:
        """The handshake is done and the peer's greeting has arrived."""
        return

    def handle(self, connection: Connection, op: str, params: dict[str, Any]) -> Any:
        """Answer with a value, an awaitable of one, or an async generator of items."""

    def closed(self, connection: Connection) -> None:
        """Called once for every connection, opened or not. `connection.error` says why."""
        return


class Connection(asyncio.Protocol):
    """Frames, requests and replies over a transport, with TLS if a context is given."""

    def __init__(
        self, handler: Handler, tls: ssl.SSLContext | None = None, frame_limit: int = frames.MAX_FRAME
    ) -> None:
        self.reader = frames.FrameReader(frame_limit)
        self.tls = TlsSession(tls) if tls else None
        self.peer: Any = None
        """Whom the handler takes the other end to be."""
        self.error: BaseException | None = None
        self.is_open = False
        self.is_closed = False
        self.peer_limit = frames.MAX_FRAME
        """The largest frame that the peer reads."""
        self.transport: asyncio.Transport
        self._handler = handler
        self._heard = self._spoke = time.monotonic()
        self._takes_heartbeats = False
        self._largest_sent = 0
        self._said_hello = False
        self._held = False
        self._last_id = 0
        self._awaited: dict[int, asyncio.Future[Any]] = {}
        self._serving: dict[int, asyncio.Task[None]] = {}
        self._writable: asyncio.Event | None = None

    @property
    def last_heard(self) -> float:
        """A peer whose messages wait unread is not silent, unless it has also stopped reading."""
        return time.monotonic() if self._held and not self._writable else self._heard

    # Sending

    def send(self, data: bytes) -> None:
        """Send ready-made frames, so that one encoding can serve many peers."""
        if self.is_closed:
            return
        if self.transport.get_write_buffer_size() > MAX_UNSENT + self._largest_sent:
            self.close(LimitError("The peer has stopped reading"))
        else:
            self._spoke, self._largest_sent = time.monotonic(), max(self._largest_sent, len(data))
            self.transport.write(self.tls.encrypt(data) if self.tls else data)

    def notify(self, operation: Operation[Any]) -> None:
        """Send a request, and want no answer."""
        self.send(frame(Notice(operation.op, vars(operation))))

    async def ask(self, operation: Operation[Answer]) -> Answer:
        return await self.request(operation.op, **vars(operation))

    async def request(self, op: str, /, **params: Any) -> Any:
        await self.drain()
        if self.is_closed:
            raise self._lost()
        self._last_id = request_id = self._last_id + 1
        data = frame(Request(request_id, op, params))
        answer = self._awaited[request_id] = asyncio.get_running_loop().create_future()
        self.send(data)
        try:
            return await answer
        finally:
            if self._awaited.pop(request_id, None):
                self.send(frame(Cancel(request_id)))

    async def drain(self) -> None:
        """Wait until the peer has caught up with what was sent."""
        while self._writable:
            await self._writable.wait()

    def ask_for_heartbeat(self) -> None:
        self.send(frame(Heartbeat(asks=True)))

    def close(self, error: BaseException | None = None) -> None:
        """With no error, what was already sent still goes out."""
        if not self.is_closed:
            (self.transport.abort if error else self.transport.close)()
            self.connection_lost(error)

    # asyncio.Protocol

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast("asyncio.Transport", transport)
        if self.tls:
            self.tls.shake_hands()
        self._flush_handshake()

    def data_received(self, data: bytes) -> None:
        self._heard = time.monotonic()
        try:
            for plain in self.tls.decrypt(data) if self.tls else (data,):
                self.reader.feed(plain)
        except ssl.SSLError as error:
            self._flush_handshake()  # The alert tells the peer why.
            self.close(error)
            return
        self._flush_handshake()
        self._read_messages()
        if self._takes_heartbeats and self.reader.is_in_mid_frame and self._heard - self._spoke > _BUSY_SECONDS:
            self.send(frame(Heartbeat(asks=False)))

    def pause_writing(self) -> None:
        self._writable = asyncio.Event()

    def resume_writing(self) -> None:
        if self._writable:
            self._writable.set()
            self._writable = None

    def connection_lost(self, exc: BaseException | None) -> None:
        if self.is_closed:
            return
        self.is_closed, self.error = True, exc
        self.resume_writing()
        while self._awaited:
            if not (answer := self._awaited.popitem()[1]).done():
                answer.set_exception(self._lost())
        for request_id, task in self._serving.items():
            if request_id >= 0:  # A notice is carried out even if its sender has gone.
                task.cancel()
        self._handler.closed(self)

    # Receiving

    def _flush_handshake(self) -> None:
        if self.tls and (output := self.tls.take_output()):
            self.transport.write(output)
        if not self._said_hello and (not self.tls or self.tls.established):
            self._said_hello = True
            self.send(frame(frames.Hello(frames.PROTOCOL, __version__, max(self.reader.limit, frames.MAX_FRAME))))

    def _read_messages(self) -> None:
        try:
            for message in () if self._held else self.reader:
                self._receive(message)
                if self.is_closed:
                    return
                if len(self._serving) >= MAX_IN_FLIGHT:
                    self._held = True
                    self.transport.pause_reading()
                    return
        except NatronError as error:
            self.close(error)

    def _receive(self, message: Message) -> None:
        if not self.is_open:
            if largest := frames.check_hello(message).largest:
                self.peer_limit, self._takes_heartbeats = min(largest, frames.LARGE_FRAME), True
            self.is_open = True
            self._handler.opened(self)
        elif isinstance(message, Request):
            # A peer may reuse an id as soon as it has the answer, which is before that task's callback has run.
            if message.id < 0 or ((earlier := self._serving.get(message.id)) and not earlier.done()):
                raise LinkError(f"Request id {message.id} is not usable")
            self._serve(message.id, message.op, message.params)
        elif isinstance(message, Notice):
            self._last_id += 1
            self._serve(-self._last_id, message.op, message.params)
        elif isinstance(message, Reply | Failure):
            if (answer := self._awaited.pop(message.id, None)) and not answer.done():
                if isinstance(message, Reply):
                    answer.set_result(message.value)
                else:
                    answer.set_exception(message.error())
        elif isinstance(message, Cancel):
            if task := self._serving.get(message.id):
                task.cancel()
        elif isinstance(message, Heartbeat) and message.asks:
            self._takes_heartbeats = True
            self.send(frame(Heartbeat(asks=False)))

    def _serve(self, request_id: int, op: str, params: dict[str, Any]) -> None:
        """Carry out a request, or with a negative id a notice."""
        try:
            result = self._handler.handle(self, op, params)
            if not inspect.isawaitable(result) and not inspect.isasyncgen(result):
                self._reply(request_id, result)
                return
        except Exception as error:
            self._fail(request_id, op, error)
            return
        task = self._serving[request_id] = asyncio.ensure_future(self._finish(request_id, op, result))
        task.add_done_callback(lambda _: self._served(request_id, task, result))

    async def _finish(self, request_id: int, op: str, result: Any) -> None:
        try:
            if isinstance(result, AsyncGenerator):
                async with contextlib.aclosing(result):
                    async for value in result:
                        self.send(frame(Item(request_id, value), self.peer_limit))
                        await self.drain()
                self._reply(request_id, None)
            else:
                value = await result
                if request_id >= 0:
                    await self.drain()  # Several large answers must not pile up as if the peer had stopped reading.
                self._reply(request_id, value)
        except Exception as error:
            self._fail(request_id, op, error)

    def _served(self, request_id: int, task: asyncio.Task[None], result: object) -> None:
        if self._serving.get(request_id) is task:
            del self._serving[request_id]
        if inspect.iscoroutine(result):
            result.close()  # Cancelled before it started, it would warn that it was never awaited.
        if self._held and not self.is_closed:
            self._held, self._heard = False, self.last_heard
            self.transport.resume_reading()
            self._read_messages()

    def _reply(self, request_id: int, value: Any) -> None:
        if request_id >= 0:
            self.send(frame(Reply(request_id, value), self.peer_limit))

    def _fail(self, request_id: int, op: str, error: Exception) -> None:
        if not isinstance(error, NatronError):
            log.error("%s failed: %s", op, error, exc_info=None if isinstance(error, OSError) else error)
            error = NatronError(f"{op} failed: {type(error).__name__}: {error}")
        if request_id >= 0:
            self.send(frame(Failure.of(request_id, error)))
        else:
            log.warning("Dropped the notice %s: %s", op, error)

    def _lost(self) -> LinkError:
        return LinkError(f"The connection was lost: {self.error or 'the peer closed it'}")
