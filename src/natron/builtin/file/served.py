"""The entries of a `salt://` folder that a `file.recurse` selects."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from natron.fileserver.urls import SCHEME, parse_salt_url
from natron.host.textedits.patterns import compile_pattern
from natron.sdk import ArgumentError, CommandError, ReadContext
from natron.sdk.arguments import as_list


class Served(NamedTuple):
    """One entry of a source tree. `path` is its served path, or a link's target."""

    kind: str
    path: str = ""
    saltenv: str = ""


def matches(path: str, patterns: Any) -> bool:
    """Whether any of the globs, or regular expressions after `E@`, matches."""
    return any(
        compile_pattern(pattern[2:]).search(path) if pattern.startswith("E@") else fnmatch.fnmatchcase(path, pattern)
        for pattern in map(str, as_list(patterns))
    )


def listing(ctx: ReadContext, arguments: Mapping[str, Any], saltenv: str) -> dict[str, Served]:
    """By relative path, the entries that these arguments of `file.recurse` select."""
    served: dict[str, Served] = {}
    folders: set[str] = set()
    urls, found = [str(url) for url in as_list(arguments.get("source"))], False
    for url in urls:
        if (entries := _entries(ctx, url, saltenv, arguments)) is None:
            continue
        for relative, entry in sorted(entries.items()):
            parents = _parents(relative)
            shadowed = any(parent in served and served[parent].kind != "dir" for parent in parents)
            if not shadowed and relative not in served and (entry.kind == "dir" or relative not in folders):
                served[relative] = entry
                folders.update(parents)
        found = True
        if not arguments.get("merge"):
            break
    if not found:
        raise CommandError(f"The directory {', '.join(urls)} does not exist on the file server in saltenv '{saltenv}'")
    maxdepth, include, exclude = map(arguments.get, ("maxdepth", "include_pat", "exclude_pat"))
    return {
        relative: entry
        for relative, entry in served.items()
        if (maxdepth is None or relative.count("/") <= maxdepth)
        and (not include or matches(relative, include))
        and not matches(relative, exclude)
    }


def _entries(ctx: ReadContext, url: str, saltenv: str, arguments: Mapping[str, Any]) -> dict[str, Served] | None:
    """What one source holds; None if it does not exist."""
    if not url.startswith(SCHEME):
        raise ArgumentError("The source of file.recurse must be a salt:// URL", hint="file.copy copies local folders")
    root, saltenv = parse_salt_url(url, saltenv)
    prefix, server = f"{root.rstrip('/')}/".lstrip("/"), ctx.fileserver
    entries = {path: Served("file", path, saltenv) for path in server.list_files(saltenv, prefix)}
    if not entries and prefix[:-1] not in server.list_dirs(saltenv, prefix[:-1]):
        return None
    if arguments.get("include_empty"):
        entries |= {path: Served("dir") for path in server.list_dirs(saltenv, prefix)}
    if arguments.get("keep_symlinks"):
        links = {path: to for path, to in server.list_symlinks(saltenv, prefix).items() if path.startswith(prefix)}
        filled = {parent for path in (*entries, *links) for parent in _parents(path)}
        left_out = set(server.list_dirs(saltenv, prefix)) - filled - entries.keys()
        for path, target in links.items():
            if os.path.normpath(os.path.join(os.path.dirname(path), target)) not in left_out:
                entries[path] = Served("link", target)
        # The server also lists what lies beyond a link.
        entries = {path: entry for path, entry in entries.items() if links.keys().isdisjoint(_parents(path))}
    for path in entries:
        if {"", ".", ".."} & set(path.removeprefix(prefix).split("/")):
            raise CommandError(f"The file server listed the improper path {path!r}")
    return {path.removeprefix(prefix): entry for path, entry in entries.items()}


def _parents(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]
