"""Checks signatures on sources and on their files of hashes."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from natron.fileserver.checksums import Checksum, find_checksum
from natron.fileserver.urls import without_password
from natron.sdk import ArgumentError, CommandError, Missing, ReadContext
from natron.sdk.arguments import as_list

if TYPE_CHECKING:
    from natron.builtin.file.sources import Trust


def verify(ctx: ReadContext, path: str, url: str, signature: Any, trust: Trust) -> None:
    """`signature` is True for one inside the file, or the URL of a detached one, or a list of those."""
    detached = [] if signature is True else [trust.fetch_proof(ctx, str(each)) for each in as_list(signature)]
    if trust.sig_backend == "asymmetric":
        from natron.builtin.file.key_signatures import has_signed

        if not detached or not (trust.signed_by_any or trust.signed_by_all):
            raise ArgumentError("sig_backend asymmetric needs a detached signature, and signed_by_any or signed_by_all")
        any_of, all_of = ({str(key) for key in as_list(keys)} for keys in (trust.signed_by_any, trust.signed_by_all))
        problem = _lacking({key for key in any_of | all_of if has_signed(key, path, detached)}, any_of, all_of)
    elif trust.sig_backend == "gpg":
        problem = _gpg_problem(ctx, path, detached, trust)
    else:
        raise ArgumentError(f"The sig_backend '{trust.sig_backend}' is not supported: only gpg and asymmetric are")
    if problem:
        raise CommandError(f"The signature of {without_password(url)} could not be verified: {problem}")


def _gpg_problem(ctx: ReadContext, path: str, detached: list[str], trust: Trust) -> str | None:
    with _gpg(trust) as gpg:
        inputs = [[signature, path] for signature in detached] or [[path]]
        runs = [ctx.query([*gpg, "--status-fd", "1", "--verify", "--", *files]) for files in inputs]
    good, signers = False, set[str]()
    for words in map(str.split, "\n".join(run.stdout for run in runs).splitlines()):
        if words[1:2] == ["VALIDSIG"] and good:  # An expired or revoked key's signature is valid, but not good.
            signers |= {words[2], words[-1]}
        good = words[1:2] == ["GOODSIG"] or (good and words[1:2] not in (["NEWSIG"], ["VALIDSIG"]))
    any_of, all_of = (
        {str(key).replace(" ", "").upper() for key in as_list(keys)}
        for keys in (trust.signed_by_any, trust.signed_by_all)
    )
    if not signers or not (all(run.ok for run in runs) or any_of or all_of):
        return "\n".join(run.stderr for run in runs).strip() or "it has no good signature"
    return _lacking(signers, any_of, all_of)


def _lacking(signers: set[str], any_of: set[str], all_of: set[str]) -> str | None:
    if any_of and not any_of & signers:
        return "no key of signed_by_any signed it"
    return f"it is not signed by {', '.join(sorted(all_of - signers))}" if all_of - signers else None


def signed_checksum(ctx: ReadContext, url: str, trust: Trust) -> Checksum:
    listing = str(trust.source_hash)
    if "://" not in listing and not listing.startswith("/"):
        raise ArgumentError("source_hash_sig needs source_hash to be the URL of a file of hashes")
    path = trust.fetch_proof(ctx, listing)
    verify(ctx, path, listing, trust.source_hash_sig, trust)
    if trust.source_hash_sig is True:  # Text around a signed message is not covered by it.
        with _gpg(trust) as gpg:
            text = ctx.query([*gpg, "--decrypt", "--", path]).stdout
    else:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            text = file.read()
    name = trust.source_hash_name or os.path.basename(url.partition("?")[0])
    if checksum := find_checksum(text, [name], exact=bool(trust.source_hash_name)):
        return checksum
    raise CommandError(f"Source hash file {without_password(listing)} has no hash for {name}")


@contextlib.contextmanager
def _gpg(trust: Trust) -> Iterator[list[str]]:
    """The start of a command that knows only the keys which the state names."""
    gpg = ["gpg", "--batch", "--no-auto-key-retrieve"]
    if not trust.keyring:
        yield [*gpg, *(["--homedir", trust.gnupghome] if trust.gnupghome else [])]
        return
    home = trust.gnupghome or os.environ.get("GNUPGHOME") or "~/.gnupg"
    keyring = trust.keyring if "/" in trust.keyring else os.path.join(home, trust.keyring)
    if not os.path.isfile(keyring := os.path.abspath(os.path.expanduser(keyring))):
        raise Missing(f"The keyring {keyring} is not present")
    # In a home with `use-keyboxd`, GnuPG ignores --keyring and trusts the home's own keys.
    with tempfile.TemporaryDirectory(prefix="natron-") as empty:
        yield [*gpg, "--homedir", empty, "--no-autostart", "--no-default-keyring", "--keyring", keyring]
