"""A link to the local master for code with an event loop: the API and `AsyncClient`."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any

from natron.errors import LinkError
from natron.ports import Answer, Operation, Stream
from natron.wire.blocking import GREETING, PATIENCE, QUIET_SECONDS, Answers, frozen, unreachable, value_of
from natron.wire.fleet import Page, Return, Update, UpdateReader
from natron.wire.frames import Heartbeat, Item, Message, Request, frame

_MAX_IDLE = 64


class _Line:
    """One socket, carrying one request at a time, so that a slow reader holds up nobody else."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader, self.writer = reader, writer
        self._answers = Answers()
        writer.write(GREETING)

    def ask(self, op: str, params: dict[str, Any]) -> None:
        self.writer.write(frame(Request(0, op, params)))

    async def receive(self) -> Message:
        while (message := self._answers.take()) is None:
            self._answers.feed(await self._listen())
        return message

    async def _listen(self) -> bytes:
        for _ in range(round(PATIENCE / QUIET_SECONDS)):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(QUIET_SECONDS):
                    return await self.reader.read(1 << 18)
            self.writer.write(frame(Heartbeat(asks=True)))
        self.writer.transport.abort()  # Closing would wait for it to read what was sent.
        raise frozen("the master", PATIENCE)


class AsyncLink:
    """Connects on first use, and again after the master restarts."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._idle: list[_Line] = []

    async def request(self, op: str, /, **params: Any) -> Any:
        async with self._line() as line:
            line.ask(op, params)
            answer = await line.receive()
        return value_of(answer, "the master")

    async def stream(self, op: str, /, **params: Any) -> AsyncGenerator[Any, None]:
        async with self._line() as line:
            line.ask(op, params)
            while isinstance(answer := await line.receive(), Item):
                yield answer.value
        value_of(answer, "the master")

    def close(self) -> None:
        while self._idle:
            self._idle.pop().writer.close()

    @contextlib.asynccontextmanager
    async def _line(self) -> AsyncIterator[_Line]:
        """Lend a line. One left in mid-answer is closed, which cancels its request."""
        try:
            line = self._take_idle() or _Line(*await asyncio.open_unix_connection(self._path))
        except OSError as error:
            raise unreachable(error, self._path, "master") from None
        try:
            yield line
        except BaseException as error:
            line.writer.close()
            if isinstance(error, OSError):
                raise LinkError(f"Lost the connection to the master: {error}") from None
            raise
        self._idle.append(line)
        if len(self._idle) > _MAX_IDLE:
            self._idle.pop(0).writer.close()

    def _take_idle(self) -> _Line | None:
        while self._idle:
            line = self._idle.pop()
            if not line.reader.at_eof() and not line.writer.is_closing():
                return line
            line.writer.close()
        return None


class AsyncFleet:
    """As `Fleet`, for an event loop. Close a stream that is left early, with `contextlib.aclosing`."""

    def __init__(self, link: AsyncLink, acting_as: dict[str, str] | None = None) -> None:
        self._link = link
        self._identity = {"acting_as": acting_as} if acting_as else {}

    async def ask(self, operation: Operation[Answer]) -> Answer:
        return await self._link.request(operation.op, **vars(operation), **self._identity)

    def follow(self, stream: Stream[Answer]) -> AsyncGenerator[Answer, None]:
        return self._link.stream(stream.op, **vars(stream), **self._identity)

    async def updates(self, stream: Stream[Page]) -> AsyncGenerator[Update, None]:
        reader = UpdateReader()
        async with contextlib.aclosing(self.follow(stream)) as pages:
            async for page in pages:
                for update in reader.read(page):
                    yield update

    async def returns(self, stream: Stream[Page]) -> list[Return]:
        """How each target of such a stream ended, in the order that they did."""
        return [each async for each in self.updates(stream) if isinstance(each, Return)]
