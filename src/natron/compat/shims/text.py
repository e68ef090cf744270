"""Helpers for strings and hashes."""

from __future__ import annotations

import base64
import fnmatch
import hashlib
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from natron.compat.shims.runtime import calling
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


def to_none(text: Any) -> Any:
    return text if str(text).strip() else None


def is_binary(data: Any) -> bool:
    if not isinstance(data, str | bytes) or not data:
        return False
    data = to_bytes(data)
    controls = sum(not (32 <= byte < 127 or byte in b"\n\r\t\b") for byte in data)
    return b"\0" in data or controls > 0.3 * len(data)


def check_include_exclude(path_str: str, include_pat: Any = None, exclude_pat: Any = None) -> bool:
    """Each pattern is a glob or, after `E@`, a regular expression."""

    def matches(patterns: Any) -> bool:
        return any(
            re.search(each[2:], path_str) if each.startswith("E@") else fnmatch.fnmatch(path_str, each)
            for each in ([patterns] if isinstance(patterns, str) else patterns)
        )

    return (not include_pat or matches(include_pat)) and not (exclude_pat and matches(exclude_pat))


def fnmatch_multiple(candidates: Iterable[Any], pattern: str) -> str | None:
    return next((each for each in candidates if isinstance(each, str) and fnmatch.fnmatch(each, pattern)), None)


def is_stringio(obj: Any) -> bool:
    return isinstance(obj, io.StringIO)


def is_readable(obj: Any) -> bool:
    return is_stringio(obj) and obj.readable()


def secure_password(length: int = 20, use_random: bool = True, *args: Any, **kwargs: Any) -> str:
    return calling("random.get_str")(length, *args, **kwargs)


def sdecode(string_: Any) -> Any:
    return to_str(string_, errors="replace") if isinstance(string_, bytes) else string_


def pem_finger(path: str | None = None, key: str | bytes | None = None, sum_type: str = "sha256") -> str:
    """The digest of a key as it is given, or of the lines between the first and the last of a file."""
    if not key:
        if not path or not os.path.isfile(path):
            return ""
        with open(path, "rb") as file:
            key = b"".join([line for line in file if line.strip()][1:-1]).replace(b"\r\n", b"\n")
    return hashlib.new(sum_type, to_bytes(key)).digest().hex(":")
