"""Where messages begin and end, in Salt's two transports.

libzmq cannot share a port with TLS, and its PUB socket cannot write to one subscriber alone. So this speaks the little
of ZMTP 3.1 (https://rfc.zeromq.org/spec/37/) that a minion uses.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import msgpack

from natron.errors import LimitError, LinkError
from natron.master.salt_gateway.codec import ENVELOPE, MALFORMED, pack

_MORE, _LONG, _COMMAND = 1, 2, 4
_GREETING = (b"\xff" + bytes(8) + b"\x7f\x03\x01NULL").ljust(64, b"\0")
_LARGEST_COMMAND = 1024


class Message(NamedTuple):
    envelope: Any
    size: int
    mid: Any = None
    """What pairs a reply with its request, where several may be under way."""


class Framing(Protocol):
    @property
    def held(self) -> int:
        """The bytes that have come and are no message yet."""

    @property
    def is_subscribed(self) -> bool: ...

    def feed(self, data: bytes) -> None: ...

    def take(self, limit: int) -> Message | None:
        """The next whole message. One that is over `limit` is refused as soon as that can be seen."""

    def reply(self, request: Message, value: Any) -> None: ...

    def publish(self, packed: bytes) -> None: ...

    def ping(self) -> bool:
        """Ask for a sign of life, and say whether this peer knows how to give one."""


class Zmtp:
    def __init__(self, write: Callable[[bytes], None], socket_type: bytes) -> None:
        self.is_subscribed = False
        self._write = write
        self._buffer = bytearray()
        self._version: bytes | None = None
        self._wants_topic = True
        ready = b"\x05READY\x0bSocket-Type" + len(socket_type).to_bytes(4) + socket_type
        write(_GREETING + _frame(ready, _COMMAND))

    @property
    def held(self) -> int:
        return len(self._buffer)

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def take(self, limit: int) -> Message | None:
        while self._is_greeted() and (frame := self._next_frame(limit)):
            flags, body = frame
            if flags & _COMMAND:
                end_of_name = 1 + int.from_bytes(body[:1])
                self._obey(body[1:end_of_name], body[end_of_name:])
            elif flags & _MORE:
                if body:
                    raise LinkError("A request came through a ZeroMQ proxy")
            elif body[:1] in (b"\x00", b"\x01"):  # How ZMTP 3.0 ends or begins a subscription. No map begins so.
                self._obey(b"SUBSCRIBE" if body[0] else b"CANCEL", body[1:])
            else:
                try:
                    return Message(msgpack.unpackb(body, **ENVELOPE), len(body))
                except MALFORMED as error:
                    raise LinkError(f"Malformed message: {error or type(error).__name__}") from None
        return None

    def reply(self, request: Message, value: Any) -> None:
        self._write(_frame(b"", _MORE) + _frame(pack(value)))

    def publish(self, packed: bytes) -> None:
        """A minion with `zmq_filtering` hears only of its topics, and one of those is `broadcast`."""
        self._write((_frame(b"broadcast", _MORE) if self._wants_topic else b"") + _frame(packed))

    def ping(self) -> bool:
        if can := self._version is not None and self._version >= b"\x03\x01":
            self._write(_frame(b"\x04PING\0\0", _COMMAND))
        return can

    def _is_greeted(self) -> bool:
        if self._version is None:
            if self._buffer and self._buffer[0] != 0xFF:
                raise LinkError("The peer does not speak ZeroMQ", hint="Set the same transport on master and minion")
            if len(self._buffer) < len(_GREETING):
                return False
            if self._buffer[9] != 0x7F or self._buffer[10] < 3 or self._buffer[12:17] != b"NULL\0":
                raise LinkError("The peer does not speak ZMTP 3 with the NULL mechanism")
            self._version = bytes(self._buffer[10:12])
            del self._buffer[: len(_GREETING)]
        return True

    def _next_frame(self, limit: int) -> tuple[int, bytes] | None:
        buffer = self._buffer
        if not buffer or len(buffer) < (start := 9 if buffer[0] & _LONG else 2):
            return None
        flags, size = buffer[0], int.from_bytes(buffer[1:start])
        _check_size(size, min(limit, _LARGEST_COMMAND) if flags & _COMMAND else limit)
        if len(buffer) < start + size:
            return None
        body = bytes(memoryview(buffer)[start : start + size])
        del buffer[: start + size]
        return flags, body

    def _obey(self, command: bytes, argument: bytes) -> None:
        if command == b"SUBSCRIBE":
            self.is_subscribed = True
            self._wants_topic &= bool(argument)
        elif command == b"PING":
            self._write(_frame(b"\x04PONG" + argument[2:18], _COMMAND))


class MsgpackStream:
    """`transport: tcp`: a run of maps, each with a `head` and a `body`."""

    is_subscribed = True

    def __init__(self, write: Callable[[bytes], None]) -> None:
        self._write = write
        self._unpacker: msgpack.Unpacker | None = None
        self._fed = self._taken = 0

    @property
    def held(self) -> int:
        return self._fed - self._taken

    def feed(self, data: bytes) -> None:
        self._unpacker = self._unpacker or msgpack.Unpacker(read_size=4096, max_buffer_size=0, **ENVELOPE)
        self._unpacker.feed(data)
        self._fed += len(data)

    def take(self, limit: int) -> Message | None:
        if self._unpacker is None:
            return None
        try:
            frame = self._unpacker.unpack()
            body, mid = frame["body"], frame["head"].get("mid")
        except msgpack.OutOfData:
            _check_size(self.held, limit)
            return None
        except (*MALFORMED, KeyError) as error:
            hint = "Set the same transport on master and minion"
            raise LinkError(f"Malformed message: {error or type(error).__name__}", hint=hint) from None
        size, self._taken = self._unpacker.tell() - self._taken, self._unpacker.tell()
        _check_size(size, limit)
        if not self.held:  # An unpacker's buffer never shrinks.
            self._unpacker, self._fed, self._taken = None, 0, 0
        return Message(body, size, mid)

    def reply(self, request: Message, value: Any) -> None:
        self._write(pack({"head": {"mid": request.mid}, "body": value}))

    def publish(self, packed: bytes) -> None:
        self._write(pack({"head": {}, "body": packed}))

    def ping(self) -> bool:
        return False


def _frame(body: bytes, flags: int = 0) -> bytes:
    if len(body) < 256:
        return bytes([flags, len(body)]) + body
    return bytes([flags | _LONG]) + len(body).to_bytes(8) + body


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise LimitError(f"A message of {size} bytes is over the limit of {limit}")
