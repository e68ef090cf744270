"""file.cached and file.not_cached."""

from __future__ import annotations

import os
from typing import Any

from natron.builtin.file.sources import Source, Trust
from natron.fileserver.digests import hash_file
from natron.fileserver.downloads import download_path
from natron.fileserver.fetch import is_remote
from natron.fileserver.urls import SCHEME, without_password
from natron.sdk import Action, Context, Footprint, Plan, ReadContext, Report, Resource, Thing, state


@state("file.cached", manages=Resource("path", role="visits", drift="never"))
def cached(
    ctx: ReadContext,
    name: str,
    source_hash: Any = "",
    source_hash_name: str | None = None,
    skip_verify: bool = False,
    saltenv: str | None = None,
    use_etag: bool = False,
    source_hash_sig: Any = None,
    signed_by_any: Any = None,
    signed_by_all: Any = None,
    keyring: str | None = None,
    gnupghome: str | None = None,
    sig_backend: str = "gpg",
) -> Plan:
    """Keep a copy of a URL in the minion's cache. The arguments are as for `file.managed`."""
    signers = (source_hash_sig, signed_by_any, signed_by_all, keyring, gnupghome, sig_backend)
    url = f"{name}?saltenv={saltenv}" if saltenv and name.startswith(SCHEME) and "?" not in name else name
    source = Source(url, Trust(source_hash, source_hash_name, skip_verify, use_etag, None, None, *signers))
    if not is_remote(name):
        return Plan(settled=f"File is already cached to {source.fetch(ctx)}")
    path, checksum = download_path(ctx.opts, name), source.checksum(ctx)
    hash_type = checksum[0] if checksum else "sha256"
    old = hash_file(path, hash_type) if os.path.exists(path) else None
    if checksum and old == checksum[1]:
        return Plan(settled=f"File is already cached to {path} with hash {old}")
    if old and not checksum and ctx.files.rehearsing:
        # Only a download can tell. The fragment keeps it from replacing the copy that the real run compares with.
        probe = source._replace(url=f"{name}#preview")
        try:
            if hash_file(probe.fetch(ctx), hash_type) == old:
                return Plan(settled=f"File is already cached to {path}")
        finally:
            probe.forget(ctx)

    def download(ctx: Context) -> Report:
        new = hash_file(source.fetch(ctx), hash_type)
        return Report(f"File is cached to {path}", None if new == old else {"hash": {"old": old, "new": new}})

    would = Report(f"File will be cached: {without_password(name)}")
    return Plan(Action(download, would=would, footprint=_footprint(path)))


@state("file.not_cached", manages=Resource("path", role="visits", drift="never"))
def not_cached(
    ctx: ReadContext,
    name: str,
    saltenv: str | None = None,  # Only downloads are cached by URL.
) -> Plan:
    """Keep a download out of the minion's cache. `salt://` files are cached by content, and evicted as it fills."""
    shown = without_password(name)
    if not is_remote(name) or not os.path.exists(path := download_path(ctx.opts, name)):
        return Plan(settled=f"{shown} is not cached")
    would = Report(f"{shown} would be removed from the cache")
    done = Report(f"{shown} was removed from the cache", {"deleted": True})
    return Plan(Action(Source(name, Trust()).forget, would=would, done=done, footprint=_footprint(path)))


def _footprint(path: str) -> Footprint:
    return Footprint(writes=[Thing("file", path), Thing("file", f"{path}.etag")])
