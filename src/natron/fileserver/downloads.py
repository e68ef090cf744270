"""HTTP sources, kept in a private, bounded cache."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
from typing import Any

from natron.config import Config
from natron.fileserver.cache import Cache
from natron.fileserver.checksums import Checksum
from natron.fileserver.digests import hash_file
from natron.fileserver.urls import without_password


def download_path(opts: Config, url: str) -> str:
    """Where a URL's content is kept, whether or not it has been fetched."""
    return _cache(opts).path(_name(url))


def forget_download(opts: Config, url: str) -> None:
    for suffix in (".etag", ""):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(download_path(opts, url) + suffix)


def download(opts: Config, url: str, expected: Checksum | None, *, use_etag: bool = False, **http_options: Any) -> str:
    """Fetch a URL unless the cached copy is known to be current. Content with the wrong hash is never kept."""
    cache, name = _cache(opts), _name(url)
    path, etag_name = cache.path(name), f"{name}.etag"
    if expected and cache.holds(name) and hash_file(path, expected.hash_type) == expected.hsum:
        return path
    from natron.fileserver.http import bounded_body, explaining, http_client

    # A server that marks a .tar.gz as gzip-encoded still means its bytes, so they are never decoded.
    headers = {"Accept-Encoding": "identity"}
    if use_etag and not expected and cache.holds(etag_name):
        with open(cache.path(etag_name), encoding="ascii", errors="replace") as saved:
            sha256, _, known = saved.read().partition(" ")
        if known.isascii() and known.isprintable() and known and cache.holds(name, sha256=sha256):
            headers["If-None-Match"] = known
    with (
        explaining(url),
        http_client(opts, **http_options) as client,
        client.stream("GET", url, headers=headers) as response,
    ):
        if response.status_code == 304 and "If-None-Match" in headers:
            return path
        response.raise_for_status()
        digest = hashlib.new(expected.hash_type if expected else "sha256")
        with cache.adding(name) as file:
            for chunk in bounded_body(response, opts, raw=True):
                digest.update(chunk)
                file.write(chunk)
            if expected:
                expected.check(url, digest.hexdigest())
            with contextlib.suppress(FileNotFoundError):
                os.unlink(cache.path(etag_name))
    if etag := response.headers.get("ETag"):
        with cache.adding(etag_name) as file:
            sha256 = digest.hexdigest() if digest.name == "sha256" else hash_file(path)
            file.write(f"{sha256} {etag}".encode())
    return path


def _cache(opts: Config) -> Cache:
    return Cache(os.path.join(opts.paths.cache, "downloads-v1"))


def _name(url: str) -> str:
    """Unique to the URL, and ending as its file name does."""
    file_name = re.sub(r"[^\w.+-]", "_", os.path.basename(without_password(url).partition("?")[0]), flags=re.ASCII)
    return f"{hashlib.sha256(url.encode()).hexdigest()[:32]}-{file_name[-100:]}"
