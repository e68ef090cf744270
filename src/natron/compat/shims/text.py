"""Helpers for strings and hashes."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Callable, Iterator
from typing import Any

from natron.host.lines import split_keeping_ends, unified_diff
from natron.target.terms import matches_any_way


def to_str(s: Any, encoding: str | None = None, errors: str = "strict", normalize: bool = False) -> str:
    if not isinstance(s, str | bytes | bytearray):
        raise TypeError(f"expected str, bytes, or bytearray not {type(s)}")
    return s if isinstance(s, str) else s.decode(encoding or "utf-8", errors)


def to_bytes(s: Any, encoding: str | None = None, errors: str = "strict") -> bytes:
    if not isinstance(s, str | bytes | bytearray):
        raise TypeError(f"expected str, bytes, or bytearray not {type(s)}")
    return s.encode(encoding or "utf-8", errors) if isinstance(s, str) else bytes(s)


def to_num(text: Any) -> Any:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return text


def to_bool(text: Any) -> Any:
    return {"true": True, "false": False}.get(str(text).strip().lower(), text)


def is_quoted(value: str) -> str:
    return value[0] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else ""


def dequote(value: str) -> str:
    return value[1:-1] if is_quoted(value) else value


def is_hex(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"(0x)?[0-9a-f]+", value, re.IGNORECASE))


def expr_match(line: str, expr: str) -> bool:
    return matches_any_way(line, expr)


def get_diff(a: Any, b: Any, fromfile: str = "", tofile: str = "") -> str:
    old, new = (split_keeping_ends(side) if isinstance(side, str) else map(to_str, side) for side in (a, b))
    return unified_diff(old, new, (fromfile, tofile))


def human_to_bytes(size: Any, default_unit: str = "B", handle_metric: bool = False) -> int:
    if not (match := re.fullmatch(r"([\d.]+)\s*([KMGTPE]?)(I?B?)", str(size).strip().upper())):
        return 0
    prefix = match[2] or ("" if match[3] else default_unit.upper()[0].strip("B"))
    base = 1000 if handle_metric and match[3] == "B" else 1024
    return int(float(match[1]) * base ** ("KMGTPE".index(prefix) + 1 if prefix else 0))


def split(orig: str, sep: str | None = None) -> Iterator[str]:
    return iter(orig.split(sep))


def _digest(algorithm: str) -> Callable[[Any], str]:
    return lambda instr: hashlib.new(algorithm, to_bytes(instr)).hexdigest()


md5_digest, sha1_digest, sha256_digest, sha512_digest = map(_digest, ("md5", "sha1", "sha256", "sha512"))


def get_hash(path: str, form: str = "sha256", chunk_size: int = 65536) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, form).hexdigest()


def base64_b64encode(instr: Any) -> str:
    return base64.b64encode(to_bytes(instr)).decode()


def base64_b64decode(instr: Any) -> str | bytes:
    data = base64.b64decode(instr)
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data
