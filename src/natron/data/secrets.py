"""Values known to be secret, and their removal from the copies kept for people."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

MASK = "**********"
SHORTEST_SECRET = 4
"""Masking anything shorter would shred ordinary text."""


class Secrets:
    """The secret values that one minion has seen."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._values: set[str] = set()
        self._spellings: list[str] | None = None
        self.add(*values)

    def add(self, *values: str) -> None:
        """Remember secrets. Each line counts too, because a diff shows a long one line by line."""
        for value in values:
            parts = (part.strip() for part in (value, *value.splitlines()))
            self._values.update(part for part in parts if len(part) >= SHORTEST_SECRET)
        self._spellings = None

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def redact(self, data: Any) -> Any:
        """A copy of `data` with every known secret masked."""
        if not self._values:
            return data
        if self._spellings is None:
            self._spellings = sorted({each for value in self._values for each in _spellings(value)}, key=len)[::-1]
        return _masked(data, self._spellings)


def _spellings(secret: str) -> Iterator[str]:
    """A secret as it is, and as templates commonly write it into JSON, YAML, Python, a shell, a URL or base64."""
    import binascii
    import json

    raw = secret.encode(errors="replace")
    yield from (secret, binascii.b2a_base64(raw, newline=False).decode())
    if not (secret.isascii() and secret.replace("-", "").replace("_", "").isalnum()):
        from urllib.parse import quote

        yield from (text[1:-1] for text in (json.dumps(secret), json.dumps(secret, ensure_ascii=False), repr(secret)))
        yield from (secret.replace("'", "'\"'\"'"), secret.replace("'", "''"), quote(raw, safe=""), quote(raw))


def _masked(data: Any, secrets: list[str]) -> Any:
    if isinstance(data, str):
        for secret in secrets:
            data = data.replace(secret, MASK)
        return data
    if isinstance(data, bytes):
        return _masked(data.decode(errors="surrogateescape"), secrets).encode(errors="surrogateescape")
    if isinstance(data, dict):
        return {_masked(key, secrets): _masked(value, secrets) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_masked(item, secrets) for item in data]
    return data
