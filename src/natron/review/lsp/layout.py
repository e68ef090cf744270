"""Finds the state and pillar trees in an editor's folders, by their names and top files. It reads no settings there."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

_DEEPEST = 3
_STATE_FOLDERS = ("salt", "states", "srv/salt")
_SKIPPED = ("node_modules", "test", "tests", "examples", "docs")

Roots = dict[str, list[str]]


class Layout(NamedTuple):
    file_roots: Roots
    pillar_roots: Roots


def find_layout(folders: Sequence[str]) -> Layout:
    states: list[Path] = []
    pillars: list[Path] = []
    for folder in map(Path, folders):
        tops = list(_with_top_files(folder, _DEEPEST))
        own_pillars = [top for top in tops if "pillar" in str(top.relative_to(folder.parent)).partition("/")[2]]
        if "pillar" in folder.name and not own_pillars:
            pillars += tops or [folder]
            states += _first(folder.parent / name for name in _STATE_FOLDERS)
            continue
        own = [top for top in tops if top not in own_pillars]
        own = own or _first(folder / name for name in _STATE_FOLDERS if _has_sls_below(folder / name)) or [folder]
        states += [*own, *sorted(folder.glob("formulas/*/")), *sorted(folder.glob("*-formula/"))]
        beside = [folder.parent / "pillar"] if folder.name in _STATE_FOLDERS else []
        pillars += own_pillars or _first([folder / "pillar", *beside])
    return Layout(_by_environment(states), _by_environment(pillars))


def folder_around(file: str) -> str:
    """What stands for the workspace of a file that was opened without one."""
    parents = Path(file).parents
    marked = (each for each in parents if (each / "top.sls").exists() or (each / ".git").exists())
    return str(next(marked, parents[0]))


def _with_top_files(folder: Path, depth: int) -> Iterator[Path]:
    """Inside a tree, only a folder for the pillar counts as another."""
    if is_tree := os.path.isfile(folder / "top.sls"):
        yield folder
    for inner in _subfolders(folder) if depth else ():
        if inner.name not in _SKIPPED and (not is_tree or "pillar" in inner.name):
            yield from _with_top_files(inner, depth - 1)


def _subfolders(folder: Path) -> list[Path]:
    with contextlib.suppress(OSError):
        return sorted(each for each in folder.iterdir() if each.is_dir() and not each.name.startswith("."))
    return []


def _has_sls_below(folder: Path) -> bool:
    """In a formula for Salt itself, `salt` is an SLS and not a tree."""
    return not os.path.isfile(folder / "init.sls") and any(folder.rglob("*.sls"))


def _first(folders: Iterator[Path] | Sequence[Path]) -> list[Path]:
    return [each for each in folders if os.path.isdir(each)][:1]


def _by_environment(folders: Sequence[Path]) -> Roots:
    """Beside a tree named `base`, each folder is the environment of its name."""
    others = [each for base in folders if base.name == "base" for each in _subfolders(base.parent) if each != base]
    others = [each for each in others if "pillar" not in each.name and any(each.rglob("*.sls"))]
    roots = {"base": [str(each) for each in dict.fromkeys(folders) if each not in others]}
    return roots | {each.name: [str(each)] for each in others}
