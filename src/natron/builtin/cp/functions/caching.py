"""Copies in the minion's cache, laid out as they are served so that a script finds its neighbours."""

from __future__ import annotations

import fnmatch
import os
import re
from typing import Any

from natron.fileserver.digests import hash_file
from natron.fileserver.fetch import fetch_source, is_remote
from natron.fileserver.urls import SCHEME, confined, parse_salt_url
from natron.host.files import Blob
from natron.sdk import ArgumentError, Context, Names, function


@function("cp.cache_file")
def cache_file(
    ctx: Context,
    path: str,
    saltenv: str | None = None,
    source_hash: str | None = None,
    verify_ssl: bool | None = None,
    use_etag: bool = False,
) -> str | bool:
    """Bring a file into the cache, and give its path there; False if there is no such file.

    A download is repeated unless the copy has `source_hash`, or with `use_etag` the server says that it is current.

    Example: natron call cp.cache_file salt://scripts/setup.sh
    """
    saltenv = saltenv or ctx.saltenv
    local = fetch_source(
        ctx,
        path,
        saltenv,
        source_hash=source_hash,
        skip_verify=not source_hash,
        use_etag=use_etag,
        verify_ssl=verify_ssl,
    )
    if local is None:
        return False
    return _mirror(ctx, local, cache_dest(ctx, path, saltenv)) if path.startswith(SCHEME) else local


@function("cp.cache_files")
def cache_files(ctx: Context, paths: Names, saltenv: str | None = None) -> list[str | bool]:
    """As cp.cache_file, for several files in one transfer."""
    served = [parse_salt_url(path, saltenv or ctx.saltenv) for path in paths if path.startswith(SCHEME)]
    for each in {env for _, env in served}:
        ctx.fileserver.prefetch([path for path, env in served if env == each], each)
    return [cache_file(ctx, path, saltenv) for path in paths]


@function("cp.cache_dir")
def cache_dir(
    ctx: Context,
    path: str,
    saltenv: str | None = None,
    include_empty: bool = False,
    include_pat: Any = None,
    exclude_pat: Any = None,
) -> list[str]:
    """Bring a served folder into the cache, and list the copies.

    Patterns are globs or, after `E@`, regular expressions.

    Example: natron call cp.cache_dir salt://scripts include_pat='*.sh'
    """
    folder, saltenv = parse_salt_url(path, saltenv or ctx.saltenv)
    files, empty = served_below(ctx, folder, saltenv)
    files = [file for file in files if _matches(file, include_pat or "*") and not _matches(file, exclude_pat or [])]
    ctx.fileserver.prefetch(files, saltenv)
    sources = ((file, ctx.fileserver.local_path(file, saltenv)) for file in files)
    copies = [_mirror(ctx, local, _place(ctx, file, saltenv)) for file, local in sources if local]
    return copies + [ctx.opts.paths.ensure(_place(ctx, each, saltenv)) for each in empty if include_empty]


@function("cp.cache_master")
def cache_master(ctx: Context, saltenv: str | None = None) -> list[str]:
    """Bring every file of an environment into the cache, and list the copies."""
    return cache_dir(ctx, SCHEME, saltenv)


@function("cp.cache_local_file")
def cache_local_file(ctx: Context, path: str) -> str:
    """Keep a copy of a local file in the cache, and give its path; '' if there is no such file."""
    return _mirror(ctx, path, _local_place(ctx, path)) if os.path.isfile(path) else ""


@function("cp.cache_dest", read_only=True)
def cache_dest(ctx: Context, url: str, saltenv: str | None = None) -> str:
    """Give the path that cp.cache_file uses for a URL, whether or not it is there."""
    if url.startswith(SCHEME):
        return _place(ctx, *parse_salt_url(url, saltenv or ctx.saltenv))
    if is_remote(url):
        from natron.fileserver.downloads import download_path

        return download_path(ctx.opts, url)
    return url.removeprefix("file://")


@function("cp.is_cached", read_only=True)
def is_cached(ctx: Context, path: str, saltenv: str | None = None) -> str:
    """Give the path of a file's cached copy, or '' if there is none."""
    place = _local_place(ctx, path) if path.startswith("/") else cache_dest(ctx, path, saltenv)
    return place if os.path.exists(place) else ""


@function("cp.list_minion", read_only=True)
def list_minion(ctx: Context, saltenv: str | None = None) -> list[str]:
    """List the copies that the cp.cache functions have made."""
    tops = _place(ctx, "", saltenv or ctx.saltenv), _local_place(ctx, "/")
    return sorted(os.path.join(folder, name) for top in tops for folder, _, names in os.walk(top) for name in names)


def served_below(ctx: Context, folder: str, saltenv: str) -> tuple[list[str], list[str]]:
    """The files and the empty folders below a served folder."""
    lead = f"{confined(folder)}/".lstrip("/")
    files, folders = ctx.fileserver.list_files(saltenv, lead), ctx.fileserver.list_dirs(saltenv, lead)
    parents = {os.path.dirname(path) for path in (*files, *folders)}
    return files, [each for each in folders if each not in parents]


def _place(ctx: Context, path: str, saltenv: str) -> str:
    return os.path.join(ctx.opts.paths.cache, "files", confined(saltenv), confined(path))


def _local_place(ctx: Context, path: str) -> str:
    return os.path.join(ctx.opts.paths.cache, "localfiles", os.path.abspath(path).lstrip("/"))


def _mirror(ctx: Context, local: str, place: str) -> str:
    if not os.path.isfile(place) or hash_file(place) != hash_file(local):
        ctx.opts.paths.ensure(ctx.opts.paths.cache)
        ctx.opts.paths.ensure(os.path.dirname(place))
        ctx.files.write_atomically(place, Blob.of(local))
    return place


def _matches(path: str, patterns: Any) -> bool:
    try:
        return any(
            re.search(pattern[2:], path) if pattern.startswith("E@") else fnmatch.fnmatchcase(path, pattern)
            for pattern in map(str, patterns if isinstance(patterns, list) else [patterns])
        )
    except re.error as error:
        raise ArgumentError(f"{error.pattern!r} is not a regular expression: {error}") from None
