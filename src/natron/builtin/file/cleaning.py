"""What `clean` removes."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from natron.builtin.file.served import matches
from natron.host.files import Entry, is_within
from natron.host.filesteps import mounts_in
from natron.sdk import ArgumentError, NatronError, ReadContext
from natron.sdk.registry import resources_of


def strays(ctx: ReadContext, root: str, wanted: Iterable[str], exclude_pat: Any) -> list[str]:
    """What is under `root` and is not wanted, excluded, mounted, kept by a state of the run, or on the way to such."""
    real = ctx.files.real(root)
    if real == "/":
        raise ArgumentError("'clean' cannot be used on /")
    paths, whole = _kept_by_others(ctx, real)
    found = own_tree(ctx, real)
    links = {path for path, entry in found if entry.kind == "link"}
    kept = {*mounts_in(real), *whole}
    folders: dict[str, str] = {}
    for path in (*wanted, *paths):
        folder, name = os.path.split(path)
        if folder not in folders:
            folders[folder] = _destination(ctx, folder, real)[0]
            kept.update(_route(ctx, folder))
        kept.add(place := os.path.join(folders[folder], name))
        if place in links:  # Its content is written, and read, through it.
            kept.update(_route(ctx, place))
    excluded = {path: entry.kind for path, entry in found if matches(path[len(real) + 1 :], exclude_pat)}
    inside = tuple(f"{path}/" for path in (*whole, *(path for path, kind in excluded.items() if kind == "dir")))
    kept.update(path for path, _ in found if path in excluded or path.startswith(inside))
    for path in list(kept):
        while (path := os.path.dirname(path)) not in kept and len(path) > len(real):
            kept.add(path)
    return [root + path.removeprefix(real) for path, _ in found if path not in kept]


def own_tree(ctx: ReadContext, root: str, follow: bool = False) -> list[tuple[str, Entry]]:
    """Everything under a folder, but for what is mounted there, which belongs somewhere else."""
    real = ctx.files.real(root)
    mounted = {os.path.join(root, os.path.relpath(path, real)) for path in mounts_in(real) if path != real}
    for path in sorted(mounted):
        if ctx.state:
            ctx.state.warn(f"{path} is a mount point, so nothing in it is removed.")
    inside = tuple(f"{path}/" for path in mounted)
    return [(path, entry) for path, entry in ctx.files.walk(root, follow=follow) if not f"{path}/".startswith(inside)]


def outermost(paths: list[str]) -> list[str]:
    listed = set(paths)
    return sorted(path for path in paths if os.path.dirname(path) not in listed)


def _route(ctx: ReadContext, path: str) -> list[str]:
    try:
        return ctx.files.route(path)
    except NatronError:  # A loop leads to nothing.
        return []


def _destination(ctx: ReadContext, path: str, root: str) -> tuple[str, bool]:
    """Where a path leads, and whether it passes through `root`."""
    route = _route(ctx, path)
    return ctx.files.real(path) if route else path, any(is_within(each, root) for each in route)


def _kept_by_others(ctx: ReadContext, root: str) -> tuple[list[str], list[str]]:
    """The paths that the run's other states keep, and the folders that they keep with all that is in them."""
    paths: list[str] = []
    whole: list[str] = []
    if not (state := ctx.state):
        return paths, whole
    required = {(low["__id__"], low["name"]) for low in state.required()}
    # Emptying a folder only when something has changed is meant to make way for what a later state unpacks there.
    is_occasional = any(state.low.get(key) for key in ("onchanges", "onchanges_any", "onlyif", "unless"))
    folders: dict[str, tuple[str, bool]] = {}
    for low in state.chunks:
        key = low["__id__"], low["name"]
        if (key, low["fun"]) == ((state.low["__id__"], state.low["name"]), state.low["fun"]):
            continue
        for each in resources_of(ctx, low):
            if not each.is_path or each.role == "removes" or (each.role == "visits" and key not in required):
                continue
            folder, leaf = os.path.split(each.name)
            if folder not in folders:
                folders[folder] = _destination(ctx, folder, root)
            real, passes_root = os.path.join(folders[folder][0], leaf), folders[folder][1]
            if (kind := ctx.files.kind(real, follow=False)) == "link":
                real, passes_root = _destination(ctx, each.name, root)
            paths += [each.name] if passes_root else []
            if real != root and is_within(real, root):
                whole += [] if kind == "file" else [real]
            elif is_within(root, real) and each.members:
                if (members := each.members()) is not None:
                    paths += [member.name for member in members]
                elif key in required or (real == root and not is_occasional):
                    state.warn(f"Nothing is cleaned, since the state {key[0]} has not listed its files in this folder.")
                    whole.append(root)
            elif real == root and each.role == "fills":
                whole += [root] if key in required or not is_occasional else []
    return paths, whole
