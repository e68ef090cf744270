"""Helpers for JSON and msgpack."""

from __future__ import annotations

import json
from typing import IO, Any

from natron.compat.dunders import plain
from natron.data import serializers

json_loads = json.loads
json_load = json.load


def json_dumps(obj: Any, **options: Any) -> str:
    return serializers.dump_json(obj, **options)


def json_dump(obj: Any, fp: IO[str], **options: Any) -> None:
    fp.write(json_dumps(obj, **options))


def import_json() -> Any:
    return json


def find_json(raw: str) -> Any:
    """The first document that starts a line of a program's output."""
    decoder, offset = json.JSONDecoder(), 0
    for line in raw.splitlines(keepends=True):
        if line.lstrip().startswith(("{", "[")):
            try:
                return decoder.raw_decode(raw, offset + len(line) - len(line.lstrip()))[0]
            except ValueError:
                pass
        offset += len(line)
    raise ValueError("The text holds no JSON document")


def pack(msg: Any, **_: Any) -> bytes:
    return serializers.serialize("msgpack", plain(msg))


def unpack(msg: bytes, **_: Any) -> Any:
    return serializers.deserialize("msgpack", msg)
