"""Which paths a pattern selects, and what `clean` removes."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Iterable
from typing import Any

from natron.sdk import ReadContext
from natron.states.file._sources import as_list
from natron.system.textedits.patterns import compile_pattern


def matches(path: str, patterns: Any) -> bool:
    """Whether any of the globs, or regular expressions after `E@`, matches."""
    return any(
        compile_pattern(pattern[2:]).search(path) if pattern.startswith("E@") else fnmatch.fnmatchcase(path, pattern)
        for pattern in map(str, as_list(patterns))
    )


def strays(ctx: ReadContext, root: str, wanted: Iterable[str], exclude_pat: Any) -> list[str]:
    """What is under `root` and is not wanted, excluded, kept by a required file state, or a folder that holds such."""
    kept = set(wanted)
    whole: list[str] = []
    for chunk in ctx.state.required() if ctx.state else ():
        if chunk.get("state") in ("file", "ini", "archive") and chunk.get("fun") not in ("absent", "missing"):
            path = os.path.normpath(os.path.expanduser(str(chunk["name"])))
            if f"{path}/".startswith(f"{root}/"):
                kept.add(path)
                whole += [f"{path}/"] if ctx.files.kind(path, follow=False) == "dir" else []
    found = [path for path, _ in ctx.files.walk(root)]
    inside = tuple(whole)
    kept.update(path for path in found if path.startswith(inside) or matches(path[len(root) + 1 :], exclude_pat))
    for path in list(kept):
        while (path := os.path.dirname(path)) not in kept and len(path) > len(root):
            kept.add(path)
    return [path for path in found if path not in kept]


def outermost(paths: list[str]) -> list[str]:
    listed = set(paths)
    return sorted(path for path in paths if os.path.dirname(path) not in listed)
