"""Copies sources to places of the caller's choosing."""

from __future__ import annotations

import os
from typing import Any

from natron.builtin.cp.functions.caching import cache_dest, cache_dir, cache_file, served_below
from natron.fileserver.fetch import fetch_source
from natron.fileserver.urls import SCHEME, parse_salt_url
from natron.host.files import Access, Blob, Content
from natron.sdk import ArgumentError, CommandError, Context, Missing, function


@function("cp.get_file")
def get_file(
    ctx: Context,
    path: str,
    dest: str,
    saltenv: str | None = None,
    makedirs: bool = False,
    template: str | None = None,
    gzip: Any = None,  # The content is the same either way.
    **variables: Any,
) -> str:
    """Copy a file to `dest`, which may be a folder. Give its new path, or '' if the source does not exist.

    With `template`, the two paths are rendered first.

    Example: natron exec '*' cp.get_file 'salt://vimrc/{{ grains.os }}' /etc/vimrc template=jinja
    """
    path, dest = (_rendered(ctx, each, template, saltenv, variables) for each in (path, dest))
    return get_url(ctx, path, dest, saltenv, makedirs) or ""


@function("cp.get_url")
def get_url(
    ctx: Context,
    path: str,
    dest: Any = "",
    saltenv: str | None = None,
    makedirs: bool = False,
    source_hash: str | None = None,
) -> Any:
    """Copy a salt://, https://, http:// or file:// URL to `dest`, and give the new path; False if there is no source.

    An empty `dest` leaves the file in the cache, and None gives its contents.

    Example: natron exec '*' cp.get_url https://example.org/tool.tar.gz /opt/ source_hash=sha256=HEX
    """
    if dest == "":
        return cache_file(ctx, path, saltenv, source_hash)
    local = fetch_source(ctx, path, saltenv or ctx.saltenv, source_hash=source_hash, skip_verify=not source_hash)
    if local is None:
        return False
    return _contents(local) if dest is None else _put(ctx, path, str(dest), Blob.of(local), makedirs)


@function("cp.get_file_str", read_only=True)
def get_file_str(ctx: Context, path: str, saltenv: str | None = None) -> Any:
    """Give a file's text, or False if there is no such file.

    Example: natron call cp.get_file_str salt://motd
    """
    return get_url(ctx, path, None, saltenv)


@function("cp.get_template")
def get_template(
    ctx: Context,
    path: str,
    dest: str,
    template: str = "jinja",
    saltenv: str | None = None,
    makedirs: bool = False,
    **variables: Any,
) -> str:
    """Render a template into `dest`, with other keywords as its variables. Give the new path, or '' with no source.

    A new file is private, since it may hold pillar values.

    Example: natron exec '*' cp.get_template salt://motd.j2 /etc/motd greeting=hello
    """
    saltenv = saltenv or ctx.saltenv
    local = fetch_source(ctx, path, saltenv, skip_verify=True)
    if local is None:
        return ""
    if path.startswith(SCHEME):
        saltenv = parse_salt_url(path, saltenv)[1]
    if dest and os.path.realpath(_destination(path, dest)) == os.path.realpath(local):
        raise CommandError(f"{local} is its own template, which would be lost: the source and destination must differ")
    with open(local, "rb") as file:
        text = ctx.renderer.render_template(
            file.read(), template, source=path, saltenv=saltenv, variables=variables, local_path=local
        )
    if not dest:
        dest, makedirs = f"{cache_dest(ctx, path, saltenv)}.rendered", True
        ctx.opts.paths.ensure(os.path.dirname(dest))
    return _put(ctx, path, dest, text.encode(), makedirs, private=True)


@function("cp.get_dir")
def get_dir(
    ctx: Context,
    path: str,
    dest: str,
    saltenv: str | None = None,
    template: str | None = None,
    gzip: Any = None,  # The content is the same either way.
    **variables: Any,
) -> list[str]:
    """Copy a served folder into the folder `dest`, and list the files and empty folders written.

    Example: natron exec '*' cp.get_dir salt://etc/nginx /etc
    """
    path, dest = (_rendered(ctx, each, template, saltenv, variables) for each in (path, dest))
    if not dest:
        return cache_dir(ctx, path, saltenv, include_empty=True)
    folder, saltenv = parse_salt_url(path, saltenv or ctx.saltenv)
    files, empty = served_below(ctx, folder, saltenv)
    ctx.fileserver.prefetch(files, saltenv)
    parent = os.path.dirname(folder.rstrip("/"))
    targets = {served: os.path.join(dest, served[len(parent) :].lstrip("/")) for served in (*files, *empty)}
    for served in empty:
        os.makedirs(targets[served], exist_ok=True)
    for served in files:
        if (local := ctx.fileserver.local_path(served, saltenv)) is None:
            raise Missing(f"salt://{served} was removed while {path} was being copied")
        os.makedirs(os.path.dirname(targets[served]), exist_ok=True)
        ctx.files.write_atomically(targets[served], Blob.of(local))
    return sorted(targets.values())


def _destination(source: str, dest: str) -> str:
    if not dest.endswith("/") and not os.path.isdir(dest):
        return dest
    name = parse_salt_url(source, "")[0] if source.startswith(SCHEME) else source.partition("?")[0]
    return os.path.join(dest, os.path.basename(name))


def _put(ctx: Context, source: str, dest: str, content: Content, makedirs: bool, private: bool = False) -> str:
    dest = _destination(source, dest)
    folder = os.path.dirname(os.path.abspath(dest))
    if makedirs:
        os.makedirs(folder, exist_ok=True)
    elif not os.path.isdir(folder):
        raise Missing(f"Parent directory not present: {folder}", hint="Pass makedirs=True")
    access = Access(mode=0o600 if private and not os.path.exists(dest) else None)
    ctx.files.write_atomically(os.path.abspath(dest), content, access)
    return dest


def _contents(local: str) -> str:
    with open(local, encoding="utf-8", errors="surrogateescape") as file:
        return file.read()


def _rendered(ctx: Context, text: str, template: str | None, saltenv: str | None, variables: dict[str, Any]) -> str:
    if not template:
        if unread := [key for key in variables if not key.startswith("__")]:
            raise ArgumentError(f"There is no argument '{unread[0]}', and no template that could read it")
        return text
    return ctx.renderer.render_template(text, template, saltenv=saltenv or ctx.saltenv, variables=variables)
