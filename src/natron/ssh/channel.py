"""Messages between the controller and a host: a line of JSON each, which any Python reads with no C extension."""

from __future__ import annotations

import base64
import json
from collections.abc import Mapping
from typing import IO, Any

from natron.errors import LimitError, LinkError
from natron.ports import Operation

MAX_MESSAGE = 256 << 20
_TAG = "__natron__"


class TakeOrder(Operation[dict[str, Any]], op="order"):
    """What the host is to do: a job, its mine functions, or an installation."""


class GetLibraries(Operation[bytes], op="libraries"): ...


def send(stream: IO[bytes], message: Any) -> None:
    try:
        line = json.dumps(_plain(message), separators=(",", ":")).encode()
    except RecursionError:
        raise LimitError("The value is nested too deeply to send, or contains itself") from None
    stream.write(line + b"\n")
    stream.flush()


def receive(stream: IO[bytes]) -> Any:
    line = stream.readline(MAX_MESSAGE)
    if len(line) == MAX_MESSAGE:
        raise LimitError(f"A message over SSH may take at most {MAX_MESSAGE >> 20} MiB")
    if not line.endswith(b"\n"):
        raise EOFError
    try:
        return json.loads(line, object_hook=_restored)
    except (ValueError, TypeError, LookupError, RecursionError) as error:
        raise LinkError(f"Malformed message: {error}") from None


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        if _TAG not in value and all(isinstance(key, str) for key in value):
            return {key: _plain(item) for key, item in value.items()}
        return {_TAG: "pairs", "value": _plain(list(value.items()))}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(item) for item in value]
    if isinstance(value, bytes | bytearray):
        return {_TAG: "bytes", "value": base64.b64encode(value).decode()}
    return str(value)


def _restored(mapping: dict[str, Any]) -> Any:
    if _TAG not in mapping:
        return mapping
    if mapping[_TAG] == "bytes":
        return base64.b64decode(mapping["value"])
    return {tuple(key) if isinstance(key, list) else key: item for key, item in mapping["value"]}
