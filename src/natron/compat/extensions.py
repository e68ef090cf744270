"""Installed extensions. Each has a folder of its own, holding its package and the libraries that it needs."""

from __future__ import annotations

import importlib
import os
import sys
import types
from collections.abc import Iterator, Sequence

from natron.compat.kinds import KINDS
from natron.compat.sources import Folder
from natron.sdk.entrypoints import entry_points

LAYOUT = "v1"


def homes(root: str) -> list[str]:
    """The folder of each installed extension."""
    parent = os.path.join(root, LAYOUT)
    names = sorted(os.listdir(parent)) if os.path.isdir(parent) else []
    return [os.path.join(parent, name) for name in names if not name.startswith(".")]


def activate(root: str) -> list[str]:
    """Make the installed extensions importable, after Natron's own libraries, and give their folders."""
    found = homes(root)
    if new := [home for home in found if home not in sys.path]:
        sys.path.extend(new)
        importlib.invalidate_caches()
        # Some extensions ship a saltext/__init__.py, which would hide all the others.
        shared = sys.modules.setdefault("saltext", types.ModuleType("saltext"))
        shared.__path__ = [os.path.join(home, "saltext") for home in sys.path]
    return found


def folders(installed: Sequence[str], kind: str) -> Iterator[Folder]:
    """Where extensions keep their modules of one kind."""
    for home in installed if kind in KINDS else ():
        for package in dict.fromkeys(_package(home, target) for _, target in entry_points(home, "salt.loader")):
            path = os.path.join(home, *package.split("."), kind)
            yield Folder(path, path, f"{package}.{kind}")


def _package(home: str, target: str) -> str:
    """An entry point names the package or, in the older style, a function of a module directly inside it."""
    name = target.partition(":")[0]
    return name if os.path.isdir(os.path.join(home, *name.split("."))) else name.rpartition(".")[0]
