"""Salt's dialect of msgpack, in which bytes and text share one type."""

from __future__ import annotations

import datetime
from collections.abc import Mapping
from typing import Any, TypeVar

import msgpack
import msgspec

from natron.errors import LinkError

T = TypeVar("T")

MAX_DEPTH = 100
_DATE, _CONSTANT = 78, 79
MALFORMED = (ValueError, TypeError, AttributeError, RecursionError, msgpack.UnpackException)
ENVELOPE: dict[str, Any] = {
    "raw": True,
    "object_hook": lambda fields: {text(name): value for name, value in fields.items()},
    "max_array_len": 256,
    "max_map_len": 256,
    "max_ext_len": 64,
}
"""How to unpack what anyone may have sent. Its values stay bytes."""


def text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def binary(value: str | bytes) -> bytes:
    """A field that `unpack` took for text."""
    return value if isinstance(value, bytes) else value.encode(errors="surrogateescape")


def pack(value: Any) -> bytes:
    return msgpack.packb(value, use_bin_type=False, unicode_errors="surrogateescape", default=_plain)


def unpack(data: bytes | memoryview) -> Any:
    try:
        return msgpack.unpackb(data, unicode_errors="surrogateescape", strict_map_key=False, ext_hook=_from_extension)
    except MALFORMED as error:
        raise LinkError(f"Malformed message: {error or type(error).__name__}") from None


def is_too_deep(value: Any) -> bool:
    """msgpack stops at 1,024 levels, which is more than what handles the value afterwards can follow."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        if not (nested := [each for each in level if isinstance(each, dict | list)]):
            return False
        level = [item for each in nested for item in (each.values() if isinstance(each, dict) else each)]
    return True


def read_as(kind: type[T], fields: Any) -> T:
    try:
        return msgspec.convert(fields, kind)
    except ValueError as error:
        raise LinkError(f"Malformed message: {error}") from None


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, set | frozenset) else str(value)


def _from_extension(code: int, data: bytes) -> Any:
    if code == _DATE:
        return datetime.datetime.strptime(data.decode(), "%Y%m%dT%H:%M:%S.%f").isoformat()
    if code == _CONSTANT:
        _name, value = msgpack.unpackb(data)
        return value
    raise ValueError(f"unknown msgpack extension {code}")
