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
        self.add(*values)

    def add(self, *values: str) -> None:
        """Remember secrets. Each line counts too, because a diff shows a long one line by line."""
        for value in values:
            parts = (part.strip() for part in (value, *value.splitlines()))
            self._values.update(part for part in parts if len(part) >= SHORTEST_SECRET)

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def redact(self, data: Any) -> Any:
        """A copy of `data` with every known secret masked."""
        return _masked(data, sorted(self._values, key=len, reverse=True)) if self._values else data


def _masked(data: Any, secrets: list[str]) -> Any:
    if isinstance(data, str):
        for secret in secrets:
            data = data.replace(secret, MASK)
        return data
    if isinstance(data, dict):
        return {_masked(key, secrets): _masked(value, secrets) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_masked(item, secrets) for item in data]
    return data
