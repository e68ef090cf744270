"""Helpers for JSON, YAML and msgpack."""

from __future__ import annotations

import json
from typing import IO, Any

from yaml import YAMLError as YAMLError

from natron.compat.dunders import plain
from natron.data import serializers, yamlio
from natron.errors import NatronError

json_loads = json.loads
json_load = json.load


def json_dumps(obj: Any, **options: Any) -> str:
    return serializers.dump_json(obj, **options)


def json_dump(obj: Any, fp: IO[str], **options: Any) -> None:
    fp.write(json_dumps(obj, **options))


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


def safe_load(stream: Any, Loader: Any = None) -> Any:
    text = stream.read() if hasattr(stream, "read") else stream
    try:
        return yamlio.load_yaml(
            text.decode("utf-8-sig") if isinstance(text, bytes) else text, str(getattr(stream, "name", "<text>"))
        )
    except NatronError as error:
        raise YAMLError(str(error)) from None


def safe_dump(data: Any, stream: IO[str] | None = None, **options: Any) -> str | None:
    text = yamlio.dump_yaml(data, **options)
    if stream is None:
        return text
    stream.write(text)
    return None


def pack(msg: Any, use_bin_type: bool = False) -> bytes:
    return serializers.serialize("msgpack", plain(msg))


def unpack(msg: bytes, encoding: str | None = None, raw: bool = False) -> Any:
    return serializers.deserialize("msgpack", msg)
