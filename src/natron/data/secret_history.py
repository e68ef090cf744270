"""Digests of the secrets that a machine has written to its files, so that a later diff can withhold them.

A rotated secret is in no pillar any more, and one given on a command line never was. The file is a format byte, a
salt, and then digests of lines and of words, oldest first. Without it, only that protection is lost.
"""

from __future__ import annotations

import contextlib
import hashlib
import logging
import os
import re
from typing import Any

from natron.data.replacing import replacing
from natron.data.secret_search import Search, Span, with_masks

log = logging.getLogger(__name__)

FORMAT = b"\x01"
MOST_DIGESTS = 100_000
_SHORTEST_ALONE = 6
_HEAD, _DIGEST = 17, 8
_WORD = r"""[^\s"'=:,;@<>()]{8,}"""


class History:
    def __init__(self, path: str) -> None:
        self._path = path
        self._size, self._salt = 0, b""
        self._digests: dict[bytes, None] = {}
        self._read()

    def __bool__(self) -> bool:
        return bool(self._digests)

    def spans(self, line: str) -> list[Span]:
        """The parts of a line that were secret when they were written."""
        words = [word.span() for word in re.finditer(_WORD, line) if self._digest(f"w{word[0]}") in self._digests]
        is_whole = not words and self._digest(f"l{line.strip()}") in self._digests
        return [(len(line) - len(line.lstrip()), len(line.rstrip()))] if is_whole else words

    def masked(self, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: self.masked(value) for key, value in data.items()}
        if isinstance(data, list):
            return [self.masked(item) for item in data]
        if isinstance(data, str):
            return "\n".join(with_masks(line, self.spans(line)) for line in data.split("\n"))
        return data

    def note(self, text: str, search: Search) -> None:
        """Remember the secrets in a file's new content."""
        marks = []
        for line in text.split("\n") if search.spans(text) else ():
            if spans := search.spans(line):
                words = [word for word in re.finditer(_WORD, line) if word.span() in spans]
                marks += [f"w{word[0]}" for word in words] if len(words) == len(spans) else [f"l{line.strip()}"]
                marks += [f"l{line[start:end]}" for start, end in spans if end - start >= _SHORTEST_ALONE]
        if any(self._digest(mark) not in self._digests for mark in marks):
            with contextlib.suppress(OSError):  # A full disk must not fail the change, which is made.
                self._append(marks)

    def _append(self, marks: list[str]) -> None:
        import fcntl

        os.makedirs(os.path.dirname(self._path), 0o700, exist_ok=True)
        with open(os.open(f"{self._path}.lock", os.O_CREAT | os.O_RDWR, 0o600)) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if self._size != _size_of(self._path):
                self._read()
            new = dict.fromkeys(map(self._digest, marks))
            self._digests.update(new)
            if self._size and (self._size - _HEAD) % _DIGEST == 0 and len(self._digests) <= MOST_DIGESTS:
                with open(self._path, "ab") as file:
                    file.write(b"".join(new))
            else:
                self._digests = dict.fromkeys(list(self._digests)[-MOST_DIGESTS * 9 // 10 :])
                with replacing(self._path) as whole:
                    whole.write(FORMAT + self._salt + b"".join(self._digests))
            self._size = _size_of(self._path)

    def _read(self) -> None:
        data = b""
        with contextlib.suppress(OSError), open(self._path, "rb") as file:
            data = file.read()
        if len(data) < _HEAD or not data.startswith(FORMAT):
            if os.access(self._path, os.R_OK):
                log.warning("%s is damaged, so a diff may show a secret that was written earlier", self._path)
            data = b""
        self._size, self._salt = len(data), data[1:_HEAD] or os.urandom(_HEAD - 1)
        self._digests = dict.fromkeys(data[at : at + _DIGEST] for at in range(_HEAD, len(data) - _DIGEST + 1, _DIGEST))

    def _digest(self, text: str) -> bytes:
        return hashlib.blake2b(text.encode(errors="replace"), digest_size=_DIGEST, salt=self._salt).digest()


def _size_of(path: str) -> int:
    return os.path.getsize(path) if os.path.exists(path) else 0
