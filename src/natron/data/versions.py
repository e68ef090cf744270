"""Compares version strings that follow no particular scheme."""

from __future__ import annotations

import re


def version_key(version: object) -> list[tuple[int, int | str]]:
    """A sort key. Runs of digits compare as numbers, and come before anything else in the same place."""
    parts = re.findall(r"[0-9]+|[a-z]+|[^0-9a-z.]+", str(version))
    return [(0, int(part)) if part[0] in "0123456789" else (1, part) for part in parts]


def compare_versions(a: object, b: object) -> int:
    """-1, 0 or 1 as `a` is older than, the same as or newer than `b`."""
    first, second = version_key(a), version_key(b)
    return (first > second) - (first < second)
