"""Checks OpenPGP signatures on sources and on their files of hashes."""

from __future__ import annotations

import os
from typing import Any

from natron.fileserver.checksums import Checksum, find_checksum
from natron.fileserver.urls import without_password
from natron.sdk import ArgumentError, CommandError, ReadContext
from natron.states.file._sources import Source, Trust, as_list


def verify(ctx: ReadContext, path: str, url: str, signature: Any, trust: Trust) -> None:
    """`signature` is True for one inside the file, or the URL of a detached one."""
    detached = [] if signature is True else [_unverified(ctx, str(signature), trust)]
    status = ctx.query([*_gpg(trust), "--status-fd", "1", "--verify", "--", *detached, path])
    good, signers = False, set[str]()
    for words in map(str.split, status.stdout.splitlines()):
        if words[1:2] == ["VALIDSIG"] and good:  # An expired or revoked key's signature is valid, but not good.
            signers |= {words[2], words[-1]}
        good = words[1:2] == ["GOODSIG"] or (good and words[1:2] not in (["NEWSIG"], ["VALIDSIG"]))
    any_of, all_of = (
        {str(key).replace(" ", "").upper() for key in as_list(keys)}
        for keys in (trust.signed_by_any, trust.signed_by_all)
    )
    problem = None
    if not signers or not (status.ok or any_of or all_of):
        problem = status.stderr.strip() or "it has no good signature"
    elif any_of and not any_of & signers:
        problem = "no key of signed_by_any signed it"
    elif all_of - signers:
        problem = f"it is not signed by {', '.join(sorted(all_of - signers))}"
    if problem:
        raise CommandError(f"The signature of {without_password(url)} could not be verified: {problem}")


def signed_checksum(ctx: ReadContext, url: str, trust: Trust) -> Checksum:
    listing = str(trust.source_hash)
    if "://" not in listing and not listing.startswith("/"):
        raise ArgumentError("source_hash_sig needs source_hash to be the URL of a file of hashes")
    path = _unverified(ctx, listing, trust)
    verify(ctx, path, listing, trust.source_hash_sig, trust)
    if trust.source_hash_sig is True:  # Text around a signed message is not covered by it.
        text = ctx.query([*_gpg(trust), "--decrypt", "--", path]).stdout
    else:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            text = file.read()
    name = trust.source_hash_name or os.path.basename(url.partition("?")[0])
    if checksum := find_checksum(text, [name], exact=bool(trust.source_hash_name)):
        return checksum
    raise CommandError(f"Source hash file {without_password(listing)} has no hash for {name}")


def _unverified(ctx: ReadContext, url: str, trust: Trust) -> str:
    return Source(url, Trust(skip_verify=True, verify_ssl=trust.verify_ssl)).fetch(ctx)


def _gpg(trust: Trust) -> list[str]:
    if trust.sig_backend != "gpg":
        raise ArgumentError(f"The sig_backend '{trust.sig_backend}' is not supported: only gpg is")
    home = ["--homedir", trust.gnupghome] if trust.gnupghome else []
    keyring = ["--no-default-keyring", "--keyring", trust.keyring] if trust.keyring else []
    return ["gpg", "--batch", "--no-auto-key-retrieve", *home, *keyring]
