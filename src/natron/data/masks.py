"""What stands in for a secret, and the texts in a value that one may hide in."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

MASK = "**********"


def leaves(data: Any, *, keys: bool = False) -> Iterator[str]:
    """The text and numbers in a value, and with `keys` those in its keys too."""
    if isinstance(data, dict):
        data = [*data, *data.values()] if keys else list(data.values())
    if isinstance(data, list | tuple):
        for item in data:
            yield from leaves(item, keys=keys)
    elif isinstance(data, bytes):
        yield data.decode(errors="surrogateescape")
    elif isinstance(data, str | int | float) and not isinstance(data, bool):
        yield str(data)
