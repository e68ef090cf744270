"""New lines of a log file."""

from __future__ import annotations

import os
import re
from typing import Any, BinaryIO, NamedTuple

from natron.builtin.beacons.offering import Event, mapping, offer, only, options_of
from natron.sdk import CommandError, Context
from natron.sdk.registry import beacon

_BYTES_AT_ONCE = 8 << 20


class _Settings(NamedTuple):
    path: str
    patterns: dict[str, re.Pattern[str]]


def _read(given: dict[str, Any]) -> _Settings:
    only(given, "file", "tags")
    if not os.path.isabs(path := str(given.get("file"))):
        raise ValueError("It needs 'file', as an absolute path")
    patterns = {}
    for tag, options in mapping(given, "tags").items():
        if not (regex := options_of(tag, options, "regex").get("regex")):
            raise ValueError(f"The tag {tag} needs a regex")
        try:
            patterns[tag] = re.compile(str(regex))
        except re.error as error:
            raise ValueError(f"{regex} is not a regular expression: {error}") from None
    return _Settings(path, patterns)


@offer("log", _read)
def poll(ctx: Context, settings: _Settings) -> list[Event]:
    """Report each new line of `file` whose start matches the `regex` of one of `tags`."""
    if "beacon.log" not in ctx.memo:
        ctx.memo["beacon.log"] = _Tail(settings.path)
    return [
        {"tag": tag, "match": "yes", "raw": line, "error": ""}
        for line in ctx.memo["beacon.log"].new_lines()
        for tag, pattern in settings.patterns.items()
        if pattern.match(line)
    ]


@beacon("log.close")
def close(ctx: Context, config: Any) -> None:
    """Let go of the file."""
    if (tail := ctx.memo.pop("beacon.log", None)) and tail.file:
        tail.file.close()


class _Tail:
    """Keeps the file open, so that what is written just before a rotation is still read."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._unfinished = b""
        self.file = self._open()
        if self.file:
            self.file.seek(0, os.SEEK_END)

    def _open(self) -> BinaryIO | None:
        return open(self._path, "rb", 0) if os.path.isfile(self._path) else None

    def new_lines(self) -> list[str]:
        if not (file := self.file or self._open()):
            raise CommandError(f"There is no file {self._path}")
        self.file, found = file, os.fstat(file.fileno())
        if found.st_size < file.tell():
            self._unfinished = b""
            file.seek(0)
        data = self._unfinished + file.read(_BYTES_AT_ONCE)
        # Until the new file has something in it, the program may still be writing to the old one.
        if file.tell() >= found.st_size and self._has_successor(found) and (successor := self._open()):
            data += file.read()
            file.close()
            self.file = successor
            data += b"\n" * (data[-1:] not in b"\n") + successor.read(_BYTES_AT_ONCE)
        *lines, rest = data.split(b"\n")
        self._unfinished = rest[:_BYTES_AT_ONCE]
        return [line.removesuffix(b"\r").decode(errors="replace") for line in lines]

    def _has_successor(self, own: os.stat_result) -> bool:
        try:
            named = os.stat(self._path)
        except FileNotFoundError:
            return False
        return named.st_size > 0 and not os.path.samestat(own, named)
