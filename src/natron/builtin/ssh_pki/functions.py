"""Make and read OpenSSH's keys and certificates. Each is given as an absolute path or as its text."""

from __future__ import annotations

import os
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any

from natron.builtin import x509
from natron.builtin.ssh_pki import keys, terms
from natron.builtin.ssh_pki.keys import Algorithm
from natron.builtin.ssh_pki.terms import KEYWORDS, REQUESTABLE, Issuer, Terms
from natron.errors import NatronError
from natron.host.access import Access
from natron.sdk import AbsPath, ArgumentError, CommandError, Context, ReadContext, function
from natron.sdk.keywords import known_only

_LAST_SECOND = 253402300799
"""Of the year 9999. OpenSSH writes "for ever" as a far larger number."""


def _refuse_to_overwrite(path: str) -> None:
    if os.path.lexists(path):
        raise CommandError(f"{path} exists", hint="Set overwrite=True to replace it")


@function("ssh_pki.create_private_key")
def create_private_key(
    ctx: Context,
    algo: Algorithm = "rsa",
    keysize: int | None = None,
    passphrase: str | None = None,
    path: AbsPath | None = None,
    pubkey_suffix: str = ".pub",
    overwrite: bool = False,
) -> dict[str, str] | str:
    """Make a key pair, and give it or write it to `path`.

    Example: natron call ssh_pki.create_private_key ed25519 path=/etc/ssh/ca
    """
    key = x509.new_key(algo, keysize)
    private, public = keys.dump_private(key, passphrase), keys.public_line(key.public_key())
    if not path:
        return {"private_key": private.decode(), "public_key": public}
    if not pubkey_suffix:
        raise ArgumentError("'pubkey_suffix' cannot be empty")
    if not overwrite:
        _refuse_to_overwrite(path)
    ctx.files.write_atomically(path, private, Access(mode=0o600))
    ctx.files.write_atomically(path + pubkey_suffix, f"{public}\n".encode())
    return f"Files written to {path} and {path}{pubkey_suffix}"


@function("ssh_pki.get_public_key", read_only=True)
def get_public_key(ctx: ReadContext, key: Any, passphrase: str | None = None) -> str:
    """Give the public key of a private key, a certificate or a public key."""
    return keys.public_line(keys.public_key(ctx, key, passphrase))


@function("ssh_pki.create_certificate")
def create_certificate(
    ctx: Context,
    ca_server: str | None = None,
    signing_policy: str | None = None,
    path: AbsPath | None = None,
    overwrite: bool = False,
    **details: Annotated[Any, KEYWORDS],
) -> str:
    """Issue a certificate, and give it or write it to `path`, as `ssh_pki.certificate_managed` would."""
    if path and not overwrite:
        _refuse_to_overwrite(path)
    keys.refuse_to_replace_key(ctx.files.read_bytes(path) if path else None, str(path))
    data = Issuer(ctx, ca_server, signing_policy, known_only(ctx, details, KEYWORDS)).issue(ctx)
    if not path:
        return data.decode().strip()
    ctx.files.write_atomically(path, data)
    return f"Certificate written to {path}"


@function("ssh_pki.read_certificate", read_only=True)
def read_certificate(ctx: ReadContext, certificate: Any) -> dict[str, Any]:
    """Describe a certificate."""
    found = keys.load_certificate(*keys.source(ctx, certificate))
    start, end = (
        datetime.fromtimestamp(min(each, _LAST_SECOND), UTC) for each in (found.valid_after, found.valid_before)
    )
    return {
        "cert_type": found.type.name.lower(),
        "valid_principals": [each.decode(errors="replace") for each in found.valid_principals] or "all",
        "key_id": found.key_id.decode(errors="replace"),
        "key_size": getattr(found.public_key(), "key_size", None),
        "key_type": x509.key_type(found.public_key()),
        "serial_number": x509.colon_hex(found.serial),
        "issuer_public_key": keys.public_line(found.signature_key()),
        "not_before": f"{start:%Y-%m-%d %H:%M:%S}",
        "not_after": f"{end:%Y-%m-%d %H:%M:%S}",
        "public_key": keys.public_line(found.public_key()),
        "critical_options": terms.readable(found.critical_options),
        "extensions": terms.readable(found.extensions),
    }


@function("ssh_pki.get_signing_policy")
def get_signing_policy(ctx: Context, signing_policy: str, ca_server: str | None = None) -> dict[str, Any]:
    """Give a policy of this minion or of `ca_server`, without its secrets and with its `signing_public_key`."""
    if ca_server:
        return x509.ask_authority(ctx, ca_server, signing_policy, {}, True, "ssh_pki")
    return terms.public_part(ctx, x509.named_policy(ctx, signing_policy, "ssh_signing_policies"))


@function("ssh_pki.sign_remote_certificate")
def sign_remote_certificate(
    ctx: Context, signing_policy: str, kwargs: Any = None, get_signing_policy_only: bool = False
) -> dict[str, Any]:
    """Sign another minion's request under a policy in `ssh_signing_policies`, whose `minions` says who may ask.

    The state calls this through the master, whose `peer` setting must allow it.
    """
    try:
        policy = x509.named_policy(ctx, signing_policy, "ssh_signing_policies")
        x509.check_requester(ctx, signing_policy, policy)
        return {
            "data": terms.public_part(ctx, policy) if get_signing_policy_only else _answer(ctx, policy, kwargs),
            "errors": [],
        }
    except NatronError as error:
        return {"data": None, "errors": [str(error)]}


def _answer(ctx: Context, policy: Mapping[str, Any], request: Any) -> str:
    if not isinstance(request, Mapping):
        raise ArgumentError("'kwargs' must be a mapping")
    asked = {key: value for key, value in request.items() if key in REQUESTABLE and value is not None}
    if str(asked.get("public_key")).startswith("/"):
        raise ArgumentError("A request must carry its key as text, and not name a file")
    return terms.issue(ctx, Terms.under(ctx, policy, asked), policy).decode()
