"""The messages of every link, and their bytes: a four-byte length, then msgpack."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from natron import errors

PROTOCOL = 1
MAX_FRAME = 16 << 20
"""The most that a master reads in one message, since anyone in the fleet may send it one."""
LARGE_FRAME = 256 << 20
"""The most in a master's answer, or between a minion's own processes. A pillar travels whole."""
HEADER = 4
_SURROGATE_TEXT, _BIG_INTEGER = 1, 2


class Hello(msgspec.Struct, array_like=True, tag=0):
    """The first message in each direction."""

    protocol: int
    version: str
    largest: int | None = None
    """The largest frame that the sender reads. One that says so also takes heartbeats that it did not ask for."""


class Request(msgspec.Struct, array_like=True, tag=1):
    """Answered by any number of `Item`s, then one `Reply` or `Failure`."""

    id: int
    op: str
    params: dict[str, Any]


class Notice(msgspec.Struct, array_like=True, tag=2):
    """A request that wants no answer."""

    op: str
    params: dict[str, Any]


class Item(msgspec.Struct, array_like=True, tag=3):
    id: int
    value: Any


class Reply(msgspec.Struct, array_like=True, tag=4):
    id: int
    value: Any


class Failure(msgspec.Struct, array_like=True, tag=5):
    """A `NatronError` in transit."""

    id: int
    kind: str
    message: str
    hint: str | None = None

    @classmethod
    def of(cls, request_id: int, error: errors.NatronError) -> Failure:
        hint, error.hint = error.hint, None
        message, error.hint = str(error), hint
        kind = next((kind for kind in type(error).__mro__ if kind in _TRAVELLING_ERRORS), type(error))
        return cls(request_id, kind.__name__, message, hint)

    def error(self) -> errors.NatronError:
        known = {kind.__name__: kind for kind in _TRAVELLING_ERRORS}
        return known.get(self.kind, errors.NatronError)(self.message, hint=self.hint)


class Cancel(msgspec.Struct, array_like=True, tag=6):
    id: int


class Heartbeat(msgspec.Struct, array_like=True, tag=7):
    """Shows that a quiet link is alive. One that asks gets one back."""

    asks: bool


Message = Hello | Request | Notice | Item | Reply | Failure | Cancel | Heartbeat
_TRAVELLING_ERRORS = (
    errors.ArgumentError,
    errors.AuthenticationError,
    errors.CommandError,
    errors.ConfigError,
    errors.LimitError,
    errors.LinkError,
    errors.PillarError,
    errors.RefusedError,
    errors.RenderError,
    errors.ThrottledError,
    errors.UnknownFunctionError,
    errors.UsageError,
)


def _as_builtin(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else str(value)


def _from_extension(code: int, data: memoryview) -> Any:
    if code == _SURROGATE_TEXT:
        return bytes(data).decode(errors="surrogatepass")
    if code == _BIG_INTEGER:
        return int.from_bytes(data, signed=True)
    raise ValueError(f"unknown msgpack extension {code}")


def _with_extensions(value: Any) -> Any:
    """Wrap the rare values that msgpack has no form for."""
    if isinstance(value, str) and not value.isascii():
        return _HashableExt(_SURROGATE_TEXT, value.encode(errors="surrogatepass"))
    if isinstance(value, int) and not -(1 << 63) <= value < 1 << 64:
        return _HashableExt(_BIG_INTEGER, value.to_bytes(value.bit_length() // 8 + 1, signed=True))
    if isinstance(value, Mapping):
        return {_with_extensions(key): _with_extensions(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return tuple(map(_with_extensions, value))
    if isinstance(value, msgspec.Struct):
        return type(value)(*map(_with_extensions, msgspec.structs.astuple(value)))
    return value


class _HashableExt:
    """An extension value that can also be a dict key."""

    def __init__(self, code: int, data: bytes) -> None:
        self.ext = msgspec.msgpack.Ext(code, data)


_encoder = msgspec.msgpack.Encoder(enc_hook=lambda v: v.ext if isinstance(v, _HashableExt) else _as_builtin(v))
_value_decoder = msgspec.msgpack.Decoder(ext_hook=_from_extension)
_message_decoder: msgspec.msgpack.Decoder[Message] = msgspec.msgpack.Decoder(Message, ext_hook=_from_extension)


def pack(value: Any) -> bytes:
    """Any value as msgpack. An object with no plain form travels as its text."""
    try:
        try:
            return _encoder.encode(value)
        except (UnicodeEncodeError, OverflowError):
            return _encoder.encode(_with_extensions(value))
    except RecursionError:
        raise errors.LimitError("The value is nested too deeply to send, or contains itself") from None


def unpack(data: bytes | bytearray | memoryview) -> Any:
    return _decode(_value_decoder, data)


def _decode(decoder: msgspec.msgpack.Decoder[Any], data: bytes | bytearray | memoryview) -> Any:
    try:
        return decoder.decode(data)
    except (msgspec.MsgspecError, ValueError, TypeError, RecursionError) as error:
        raise errors.LinkError(f"Malformed message: {error}") from None


def frame(message: Message, limit: int = MAX_FRAME) -> bytes:
    body = pack(message)
    if len(body) > limit:
        subject = f"The request {message.op}" if isinstance(message, Request | Notice) else "The answer"
        raise errors.LimitError(f"{subject} takes {len(body)} bytes, which is over the limit of {limit >> 20} MiB")
    return len(body).to_bytes(HEADER) + body


class FrameReader:
    """Turns a byte stream back into messages. An oversized frame is refused from its header alone."""

    __slots__ = ("_buffer", "limit")

    def __init__(self, limit: int = MAX_FRAME) -> None:
        self.limit = limit
        self._buffer = bytearray()

    def feed(self, data: bytes) -> None:
        self._buffer += data

    @property
    def is_in_mid_frame(self) -> bool:
        return bool(self._buffer)

    def __iter__(self) -> Iterator[Message]:
        """The complete messages so far."""
        buffer = self._buffer
        while len(buffer) >= HEADER:
            size = int.from_bytes(buffer[:HEADER])
            if size > self.limit:
                raise errors.LimitError(f"A frame of {size} bytes is over this link's limit of {self.limit}")
            if len(buffer) < HEADER + size:
                return
            body = buffer[HEADER : HEADER + size]
            del buffer[: HEADER + size]
            yield _decode(_message_decoder, body)


def check_hello(message: Message) -> Hello:
    if not isinstance(message, Hello):
        raise errors.LinkError("The peer did not start with Natron's greeting")
    if message.protocol != PROTOCOL:
        raise errors.LinkError(
            f"The peer runs Natron {message.version}, which speaks protocol {message.protocol}, not {PROTOCOL}"
        )
    return message
