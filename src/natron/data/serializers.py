"""Data to and from the text of the formats that `file.serialize` and `slsutil.serialize` name."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Set, ValuesView
from typing import Any, NamedTuple

from natron.data.yamlio import load_yaml
from natron.errors import ArgumentError, Position, RenderError


def serialize(format: str, data: Any, **options: Any) -> Any:
    """`data` as text, or as bytes for a binary format. The options are those of the format's library."""
    try:
        return _format(format).write(data, **options)
    except (TypeError, ValueError, AttributeError) as error:
        raise ArgumentError(f"Cannot serialize as {format}: {error}") from None


def deserialize(format: str, text: str | bytes, **options: Any) -> Any:
    """The data in a text."""
    chosen = _format(format)
    try:
        if chosen.binary:
            return chosen.read(text.encode() if isinstance(text, str) else text, **options)
        return chosen.read(text.decode("utf-8-sig") if isinstance(text, bytes) else text, **options)
    except (TypeError, ValueError) as error:
        raise RenderError(f"Cannot read as {format}: {error}") from None


def load_json(text: str, source: str = "<text>", **options: Any) -> Any:
    """The data in a JSON text. Errors name `source` and the line, and quote no value."""
    import json

    try:
        return json.loads(text, **options)
    except json.JSONDecodeError as error:
        raise RenderError(f"Invalid JSON: {error.msg}", position=Position(source, error.lineno)) from None
    except RecursionError:
        raise RenderError("JSON is nested too deeply", position=Position(source)) from None


def load_toml(text: str, source: str = "<text>") -> Any:
    """The data in a TOML text."""
    import re
    import tomllib

    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        problem, _, place = str(error).partition(" (at ")
        line = int(found[1]) if (found := re.match(r"line (\d+)", place)) else None
        raise RenderError(f"Invalid TOML: {problem}", position=Position(source, line)) from None
    except RecursionError:
        raise RenderError("TOML is nested too deeply", position=Position(source)) from None


def dump_json(data: Any, **options: Any) -> str:
    """JSON text. Any mapping or collection is accepted, and text is not escaped to ASCII unless asked."""
    import json

    return json.dumps(data, **{"ensure_ascii": False, "default": _as_builtin, **options})


def _as_builtin(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set | ValuesView | range):
        return list(value)
    if isinstance(value, bytes):
        return value.decode()
    str(value)  # An undefined template variable raises its own, better error.
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")


def _write_yaml(data: Any, **options: Any) -> str:
    from natron.data.yamldump import dump

    return dump(data, keep_order=False, **{"default_flow_style": None, **options}).removesuffix("\n")


def _read_yaml(text: str) -> Any:
    """Standard YAML, since these files belong to other programs: `010` is eight."""
    import yaml

    load_yaml(text)  # For its limits and its errors.
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def _write_python(data: Any, **options: Any) -> str:
    import pprint

    return pprint.pformat(load_json(dump_json(data)), **options)


def _read_python(text: str) -> Any:
    import ast

    try:
        return ast.literal_eval(text)
    except SyntaxError as error:
        raise ValueError(f"{error.msg} on line {error.lineno}") from None


def _write_ini(data: Mapping[str, Any], **options: Any) -> str:
    import configparser
    import io

    parser = configparser.ConfigParser(**options)
    parser.read_dict(data)
    parser.write(text := io.StringIO())
    return text.getvalue()


def _read_ini(text: str, **options: Any) -> dict[str, Any]:
    import configparser

    parser = configparser.ConfigParser(**options)
    try:
        parser.read_string(text)
        return {section: dict(parser[section]) for section in parser.sections()}
    except configparser.Error as error:
        raise ValueError(type(error).__name__) from None


def _write_toml(data: Any, **options: Any) -> str:
    import tomli_w

    return tomli_w.dumps(data, **options)


def _write_msgpack(data: Any) -> bytes:
    import msgspec

    return msgspec.msgpack.encode(data, enc_hook=_as_builtin)


def _read_msgpack(data: bytes) -> Any:
    import msgspec

    return msgspec.msgpack.decode(data)


def _write_plist(data: Any, fmt: str = "FMT_XML", **options: Any) -> bytes:
    import plistlib

    return plistlib.dumps(data, fmt=getattr(plistlib.PlistFormat, fmt), **options)


def _read_plist(data: bytes) -> Any:
    import plistlib

    return plistlib.loads(data)


def _write_keyvalue(data: Any, line_ending: str = "\n", quoting: bool = False, separator: str = "=") -> str:
    quote = "'" if quoting else ""
    pairs = data.items() if isinstance(data, Mapping) else data
    return line_ending.join(f"{key}{separator}{quote}{value}{quote}" for key, value in pairs)


def _read_keyvalue(text: str, line_ending: str = "\n", quoting: bool = False, separator: str = "=") -> dict[str, str]:
    pairs = (line.partition(separator) for line in text.split(line_ending) if line.strip())
    return {key: value.strip("'\"") if quoting else value for key, _, value in pairs}


class _Format(NamedTuple):
    write: Callable[..., Any]
    read: Callable[..., Any]
    binary: bool = False


FORMATS = {
    "yaml": _Format(_write_yaml, _read_yaml),
    "json": _Format(dump_json, load_json),
    "python": _Format(_write_python, _read_python),
    "configparser": _Format(_write_ini, _read_ini),
    "toml": _Format(_write_toml, load_toml),
    "keyvalue": _Format(_write_keyvalue, _read_keyvalue),
    "msgpack": _Format(_write_msgpack, _read_msgpack, binary=True),
    "plist": _Format(_write_plist, _read_plist, binary=True),
}


def _format(name: str) -> _Format:
    if (found := FORMATS.get(name.lower())) is None:
        raise ArgumentError(f"Unknown serializer '{name}'", hint=f"Use one of {', '.join(FORMATS)}")
    return found
