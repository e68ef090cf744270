"""Entry points of installed packages, read without `importlib.metadata`, whose import would double a call's time."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from functools import lru_cache


def advertised(kind: str) -> dict[str, list[str]]:
    """The modules that offer native plugins, by family: the entry points in the group `natron.KIND`."""
    found: dict[str, list[str]] = {}
    for folder in sys.path:
        for family, target in entry_points(folder, f"natron.{kind}"):
            found.setdefault(family, []).append(target.partition(":")[0])
    return found


def entry_points(folder: str, group: str) -> list[tuple[str, str]]:
    """The name and target of each entry point of a group, among the packages installed in one folder."""
    try:
        version = os.stat(folder).st_mtime_ns
    except OSError:
        return []
    return [(name, target) for section, name, target in _all_in(folder, version) if section == group]


@lru_cache(maxsize=256)
def _all_in(folder: str, version: int) -> list[tuple[str, str, str]]:
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []
    return [entry for name in names if name.endswith(".dist-info") for entry in _read(os.path.join(folder, name))]


def _read(metadata: str) -> Iterator[tuple[str, str, str]]:
    try:
        with open(os.path.join(metadata, "entry_points.txt"), encoding="utf-8") as file:
            lines = [line.strip() for line in file]
    except OSError:
        return
    section = ""
    for line in lines:
        if line.startswith("["):
            section = line.strip("[]")
        elif "=" in line and not line.startswith("#"):
            name, _, target = line.partition("=")
            yield section, name.strip(), target.strip()
