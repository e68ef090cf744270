"""What a state is made from besides its arguments: scripts, templates, packages and the like, each by its hash."""

from __future__ import annotations

import contextlib
import os
import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from natron.engine.plans.effects import Look, look_at
from natron.errors import NatronError
from natron.fileserver.fetch import fetch_source, is_remote
from natron.fileserver.urls import SCHEME, parse_salt_url
from natron.host.files import Blob, hash_content

if TYPE_CHECKING:
    from natron.engine.chunk import Low
    from natron.sdk.context import Context

Sources = dict[str, str | None]
_SCRIPTS = ("script", "wait_script")
_LARGEST_TEMPLATE = 16 << 20
_IMPORT = re.compile(r"\{%[-+]?\s*(?:from|import\w*|include|extends)\b([^%]*)%\}")
_QUOTED = re.compile(r"""["']([^"'\n]+)["']""")


def sources_of(ctx: Context, low: Low, *, download: bool) -> Sources:
    """None stands for a source that is not there. With `download`, a script on the web is fetched too."""
    saltenv = str(low.get("saltenv") or low.get("__env__") or ctx.saltenv)
    named = list(_texts([low.get("source"), low.get("sources")]))
    is_script = low["state"] == "cmd" and low["fun"] in _SCRIPTS
    if is_script and not named:
        named = str(low["name"]).split()[:1]
    found: Sources = {}
    for url in dict.fromkeys([*named, *(text for text in _texts(low) if text.startswith(SCHEME))]):
        found[url] = None
        with contextlib.suppress(NatronError, OSError, ValueError):
            if url.startswith(SCHEME):
                found |= _served(ctx, *parse_salt_url(url, saltenv), saltenv if low.get("template") else None)
            elif os.path.isabs(path := url.removeprefix("file://")):
                del found[url]
                look = look_at(ctx.files, path := os.path.realpath(path), ctx.files.inspect(path))
                found[path] = look and (look.identity or look.kind)
            elif download and is_script and is_remote(url) and not low.get("source_hash"):
                found[url] = hash_content(Blob.of(fetch_source(ctx, url, saltenv, skip_verify=True) or ""))
    return found


def files_given(ctx: Context, low: Low) -> list[Look | None]:
    """What is at each path that a `module` state gives a `file` function, which does not say what it overwrites."""
    texts = list(_texts(low)) if low["state"] == "module" else []
    paths = filter(os.path.isabs, texts) if any(text.startswith("file.") for text in texts) else ()
    return [look_at(ctx.files, path, ctx.files.inspect(path)) for path in paths if os.path.lexists(path)]


def _served(ctx: Context, path: str, saltenv: str, import_env: str | None) -> Sources:
    """A file, or all the files of a folder. For a template, also those that it names in its imports."""
    served = ctx.fileserver
    is_file = bool(path) and served.entry(path, saltenv) is not None
    names = [path] if is_file else served.list_files(saltenv, f"{path.rstrip('/')}/".lstrip("/"))
    pending, found = [(name, saltenv) for name in names], Sources()
    while pending:
        name, env = pending.pop()
        if (url := f"{SCHEME}{name}?saltenv={env}") in found:
            continue
        with contextlib.suppress(NatronError):
            if (entry := served.entry(name, env)) is None:
                continue
            found[url] = f"{entry.sha256} {entry.mode:o}"
            if import_env and entry.size <= _LARGEST_TEMPLATE and (local := served.local_path(name, env)):
                pending += [(each, import_env) for each in _imports(name, local)]
    return found


def _imports(name: str, local: str) -> Iterator[str]:
    with open(local, encoding="utf-8", errors="replace") as file:
        tags = _IMPORT.findall(file.read())
    for quoted in (each.lstrip("/") for tag in tags for each in _QUOTED.findall(tag)):
        yield from (posixpath.normpath(posixpath.join(folder, quoted)) for folder in ("", posixpath.dirname(name)))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts(each)


def users_modules(ctx: Context) -> list[tuple[str, str]]:
    """The synced modules, which may give any state its meaning."""
    folder = ctx.opts.paths.extmods
    return [
        (os.path.relpath(path, folder), hash_content(Blob.of(path)))
        for path, entry in sorted(ctx.files.walk(folder), key=lambda pair: pair[0])
        if entry.kind == "file" and "/__pycache__/" not in path
    ]
