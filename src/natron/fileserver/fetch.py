"""Brings a source of any kind to a local path, checked against its hash."""

from __future__ import annotations

import os
from typing import Any

from natron.errors import ArgumentError, CommandError, Missing
from natron.fileserver.checksums import Checksum, find_checksum, parse_checksum
from natron.fileserver.digests import hash_file
from natron.fileserver.urls import SCHEME, parse_salt_url, without_password
from natron.ports import FileScope

_LARGEST_HASH_FILE = 16 << 20


def is_remote(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def fetch_source(
    scope: FileScope,
    url: str,
    saltenv: str,
    *,
    source_hash: str | None = None,
    source_hash_name: str | None = None,
    skip_verify: bool = False,
    use_etag: bool = False,
    **http_options: Any,
) -> str | None:
    """Where a source can be read; None when a `salt://` or local one does not exist. Never change or delete that file.

    An HTTP source needs `source_hash`, `skip_verify` or `use_etag`. `http_options` are those of `http_client`.
    """
    remote = is_remote(url)
    local = None if remote else _local_path(scope, url, saltenv)
    if not remote and local is None:
        return None
    expected = None
    if source_hash and not skip_verify:
        expected = resolve_source_hash(scope, url, saltenv, source_hash, source_hash_name, **http_options)
    if local:
        if expected:
            expected.check(url, hash_file(local, expected.hash_type))
        return local
    if not (expected or skip_verify or use_etag):
        raise ArgumentError(
            f"Unable to verify upstream hash of source file {without_password(url)}",
            hint="Set source_hash, or use_etag: True, or skip_verify: True",
        )
    from natron.fileserver.downloads import download

    return download(scope.opts, url, expected, use_etag=use_etag, **http_options)


def resolve_source_hash(
    scope: FileScope,
    url: str,
    saltenv: str,
    source_hash: str,
    source_hash_name: str | None = None,
    *,
    file_name: str = "",
    **http_options: Any,
) -> Checksum:
    """The hash that `url` must have: `source_hash` itself, or its entry in the file that `source_hash` points to."""
    source_hash = str(source_hash)
    if "://" not in source_hash and not source_hash.startswith("/"):
        return parse_checksum(source_hash)
    from urllib.parse import unquote, urlsplit

    shown = without_password(source_hash)
    listing = fetch_source(scope, source_hash, saltenv, skip_verify=True, **http_options)
    if listing is None:
        raise Missing(f"Source hash file {shown} not found")
    with open(listing, encoding="utf-8-sig", errors="replace") as file:
        text = file.read(_LARGEST_HASH_FILE)
    source_name = os.path.basename(unquote(urlsplit(url).path) or url)
    names = [source_hash_name] if source_hash_name else [source_name, url, os.path.basename(file_name)]
    if checksum := find_checksum(text, names, exact=bool(source_hash_name)):
        return checksum
    raise CommandError(
        f"Source hash file {shown} has no hash for {names[0]}",
        hint="Set source_hash_name to the name that the file lists",
    )


def _local_path(scope: FileScope, url: str, saltenv: str) -> str | None:
    if url.startswith(SCHEME):
        return scope.fileserver.local_path(*parse_salt_url(url, saltenv))
    path = os.path.expanduser(url)
    if url.startswith("file://"):
        from urllib.parse import unquote

        path = url.removeprefix("file://").removeprefix("localhost")
        path = path if os.path.exists(path) else unquote(path)
    if not os.path.isabs(path):
        raise ArgumentError(
            f"Cannot use the source '{without_password(url)}'",
            hint="A source is an absolute path or a salt://, https://, http:// or file:// URL",
        )
    return path if os.path.isfile(path) else None
