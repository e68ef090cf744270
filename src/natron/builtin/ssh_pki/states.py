"""OpenSSH's keys and certificates. Each state takes the file arguments that the `x509` states take."""

from __future__ import annotations

import contextlib
from typing import Annotated, Any

from natron.builtin import x509
from natron.builtin.ssh_pki import keys
from natron.builtin.ssh_pki.keys import Algorithm
from natron.builtin.ssh_pki.terms import KEYWORDS, Issuer
from natron.builtin.x509 import FILE_KEYWORDS, NOT_MADE_YET, Output
from natron.sdk import AbsPath, CommandError, Plan, ReadContext, Resource, state
from natron.sdk.context import with_full_context

_FILE = Resource("file", content=True, drift="snapshot")


@state("ssh_pki.private_key_managed", exclusive=True, manages=_FILE)
def private_key_managed(
    ctx: ReadContext,
    name: AbsPath,
    algo: Algorithm | None = None,
    keysize: int | None = None,
    passphrase: str | None = None,
    new: bool = False,
    overwrite: bool = False,
    **file: Annotated[Any, FILE_KEYWORDS],
) -> Plan:
    """Keep a private key: by default RSA of 2048 bits, with the mode 0400.

    A key is replaced if it has another `algo` or `keysize` than one that is given, or on every run with `new`. A file
    that cannot be read as a key is only replaced with `overwrite`.
    """
    ctx.secrets.add(passphrase or "")
    output, key = Output(ctx, name, file, private=True), None
    drift: dict[str, Any] = {"replaced": name}
    if output.data and not new:
        try:
            have, is_encrypted = keys.load_private(output.data, name, passphrase)
        except CommandError as error:
            if not overwrite:
                raise CommandError(error.message, hint="Set overwrite: True to replace it with a new key") from None
        else:
            drift = x509.key_drift(have, algo, keysize)
            key, algo = None if drift else have, algo or ("ec" if x509.key_type(have.public_key()) == "ec" else None)
            drift |= {"passphrase": True} if is_encrypted != bool(passphrase) else {}

    def make(ctx: object) -> bytes:
        return keys.dump_private(key or x509.new_key(algo or "rsa", keysize), passphrase)

    return output.plan("private key", drift, make, None, make(ctx) if key and drift else NOT_MADE_YET)


@state("ssh_pki.public_key_managed", manages=_FILE)
def public_key_managed(
    ctx: ReadContext,
    name: AbsPath,
    public_key_source: Any,
    passphrase: str | None = None,
    **file: Annotated[Any, FILE_KEYWORDS],
) -> Plan:
    """Keep the public key of a private key, a certificate or another public key. A comment after it may stay."""
    output = Output(ctx, name, file)
    keys.refuse_to_replace_key(output.data, name)
    data = f"{keys.public_line(keys.public_key(ctx, public_key_source, passphrase))}\n".encode()
    drift = {} if (output.data or b"").split()[:2] == data.split() else {"replaced": name}
    return output.plan("public key", drift, lambda ctx: data, None, data)


@state("ssh_pki.certificate_managed", manages=_FILE)
def certificate_managed(
    ctx: ReadContext,
    name: AbsPath,
    ttl_remaining: str | int | None = None,
    ca_server: str | None = None,
    *,
    signing_policy: str | None = None,
    **details: Annotated[Any, (*KEYWORDS, *FILE_KEYWORDS)],
) -> Plan:
    """Keep a certificate, issuing it again when it differs or has less than `ttl_remaining` left.

    It is of the `cert_type` `host` or `user`, for a `private_key` or `public_key`, and for `valid_principals` or
    `all_principals`. It is signed by `signing_private_key`, or under a `signing_policy` of the minion `ca_server`.
    It lasts for `ttl`, which is 30d for a host and 24h for a user, or from `not_before` to `not_after`. It may have a
    `key_id`, `critical_options` and `extensions`. `ttl_remaining` defaults to 7d or 1h, and at most half of `ttl`.

    Example:
        /etc/ssh/ssh_host_ed25519_key-cert.pub:
          ssh_pki.certificate_managed:
            - private_key: /etc/ssh/ssh_host_ed25519_key
            - ca_server: ca
            - signing_policy: hosts
            - valid_principals: [www.example.com]
    """
    output = Output(ctx, name, details, KEYWORDS)
    keys.refuse_to_replace_key(output.data, name)
    # Asking the authority for its policy changes nothing.
    issuer = with_full_context(Issuer)(ctx, ca_server, signing_policy, output.details)
    drift: dict[str, Any] = {"replaced": name}
    with contextlib.suppress(CommandError):
        drift = issuer.terms.drift(keys.load_certificate(output.data or b"", name), issuer.signer, ttl_remaining)
    return output.plan("certificate", drift, issuer.issue, None)
