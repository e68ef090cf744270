"""X.509 keys, certificates, signing requests and revocation lists.

Each state also takes `user`, `group`, `mode`, `makedirs`, `dir_mode`, `backup` and `follow_symlinks`, as `file.managed`
does. None shows a file's content in its changes.
"""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Annotated, Any

from cryptography import x509

from natron.builtin.x509 import drafts, inputs, material
from natron.builtin.x509.authority import Issuer
from natron.builtin.x509.describing import colon_hex
from natron.builtin.x509.drafts import CERTIFICATE_KEYWORDS, CONTENT_KEYWORDS
from natron.builtin.x509.inputs import NOT_MADE_YET
from natron.builtin.x509.material import Algorithm, CertificateEncoding, KeyEncoding, Pkcs12, PlainEncoding, pem_blocks
from natron.builtin.x509.output import FILE_KEYWORDS, Output
from natron.builtin.x509.revocations import Terms, signed_crl
from natron.sdk import AbsPath, CommandError, Context, Plan, ReadContext, Resource, state
from natron.sdk.context import with_full_context

_FILE = Resource("file", content=True, drift="snapshot")


def _encoding_drift(data: bytes, encoding: PlainEncoding) -> str | bool:
    return (b"-----BEGIN" in data) != (encoding == "pem") and encoding


def _entries(crl: x509.CertificateRevocationList) -> dict[str, object]:
    return {colon_hex(each.serial_number): (each.revocation_date_utc, set(each.extensions)) for each in crl}


@state("x509.private_key_managed", exclusive=True, manages=_FILE)
def private_key_managed(
    ctx: ReadContext,
    name: AbsPath,
    algo: Algorithm | None = None,
    keysize: int | None = None,
    passphrase: str | None = None,
    encoding: KeyEncoding = "pem",
    new: bool = False,
    overwrite: bool = False,
    pkcs12_encryption_compat: bool = False,
    *,
    bits: int | None = None,
    **file: Annotated[Any, FILE_KEYWORDS],
) -> Plan:
    """Keep a private key: by default RSA of 2048 bits, with the mode 0400.

    A key is replaced if it has another `algo` or `keysize` than one that is given, or on every run with `new`. A file
    that cannot be read as a key is only replaced with `overwrite`. `bits` is the older name of `keysize`.

    Example:
        /etc/pki/www.key:
          x509.private_key_managed:
            - algo: ec
    """
    ctx.secrets.add(passphrase or "")
    output = Output(ctx, name, file, private=True)
    key, keysize = None, keysize or bits
    drift: dict[str, Any] = {"replaced": name}
    if output.data and not new:
        try:
            have = material.load_key(output.data, passphrase, name)
        except CommandError as error:
            if not overwrite:
                raise CommandError(error.message, hint="Set overwrite: True to replace it with a new key") from None
        else:
            own_algo, drift = material.key_type(have.key.public_key()), material.key_drift(have.key, algo, keysize)
            key, algo = None if drift else have.key, algo or ("ec" if own_algo == "ec" else None)
            drift |= {"encoding": encoding} if have.encoding != encoding else {}
            drift |= {"passphrase": True} if have.encrypted != bool(passphrase) else {}

    def make(ctx: object) -> bytes:
        kept = key or material.new_key(algo or "rsa", keysize)
        return material.dump_key(kept, encoding, passphrase, pkcs12_encryption_compat)

    return output.plan("private key", drift, make, encoding, make(ctx) if key and drift else NOT_MADE_YET)


@state("x509.pem_managed", manages=_FILE)
def pem_managed(ctx: ReadContext, name: AbsPath, text: str, **file: Annotated[Any, FILE_KEYWORDS]) -> Plan:
    """Keep PEM text in a file, with its line breaks mended. A private key gets the mode 0400 by default."""
    data = "".join(pem_blocks(text, None)).encode()
    output = Output(ctx, name, file, private=b"PRIVATE KEY" in data)
    return output.plan("PEM file", {} if output.data == data else {"replaced": name}, lambda ctx: data, None, data)


@state("x509.certificate_managed", manages=_FILE)
def certificate_managed(
    ctx: ReadContext,
    name: AbsPath,
    days_remaining: int | None = None,
    ca_server: str | None = None,
    signing_policy: str | None = None,
    encoding: CertificateEncoding = "pem",
    append_certs: Any = None,
    *,
    packing: Pkcs12,
    **details: Annotated[Any, (*CERTIFICATE_KEYWORDS, *FILE_KEYWORDS)],
) -> Plan:
    """Keep a certificate, issuing it again when it differs or has fewer than `days_remaining` days left.

    It is for a `private_key`, `public_key` or `csr`. It is signed by `signing_private_key` as `signing_cert` (or with
    no such certificate, by itself), or under a `signing_policy` of the minion `ca_server`. It lasts `days_valid` days,
    or from `not_before` to `not_after`. Its name is `subject`, or `CN`, `O`, `C` and so on. Extensions such as
    `subjectAltName`, `keyUsage` and `basicConstraints` are written as for OpenSSL.

    Example:
        /etc/pki/www.crt:
          x509.certificate_managed:
            - private_key: /etc/pki/www.key
            - ca_server: ca
            - signing_policy: www
            - CN: www.example.com
            - subjectAltName: DNS:www.example.com
    """
    passphrase, _, friendly_name = packing
    ctx.secrets.add(passphrase or "")
    output = Output(ctx, name, details, CERTIFICATE_KEYWORDS, private=encoding == "pkcs12")
    # Asking the authority for its policy changes nothing.
    issuer = with_full_context(Issuer)(ctx, ca_server, signing_policy, output.details)
    chain = inputs.chain(ctx, append_certs)
    kept = None
    drift: dict[str, Any] = {"replaced": name}
    with contextlib.suppress(CommandError):
        have = material.load_certificate(output.data or b"", name, passphrase)
        drift = issuer.draft.drift(have.certificate, days_remaining)
        kept = None if drift else have.certificate
        if have.encoding != encoding:
            drift["encoding"] = encoding
        if encoding == "pkcs12" and friendly_name and have.friendly_name != friendly_name.encode():
            drift["pkcs12_friendlyname"] = friendly_name
        if set(have.chain) != set(chain) or (have.encoding == "pem" and have.chain != chain):
            drift["additional_certs"] = True

    def make(ctx: Context) -> bytes:
        return material.dump_certificates(
            [kept or issuer.issue(ctx), *chain], encoding, issuer.draft.private_key, packing
        )

    return output.plan("certificate", drift, make, encoding)


@state("x509.csr_managed", manages=_FILE)
def csr_managed(
    ctx: ReadContext,
    name: AbsPath,
    private_key: Any,
    private_key_passphrase: str | None = None,
    digest: str = "sha256",
    encoding: PlainEncoding = "pem",
    **details: Annotated[Any, (*CONTENT_KEYWORDS, *FILE_KEYWORDS)],
) -> Plan:
    """Keep a signing request, with a subject and extensions as in `x509.certificate_managed`."""
    output = Output(ctx, name, details, CONTENT_KEYWORDS)
    wanted = drafts.signed_request(inputs.private_key(ctx, private_key, private_key_passphrase), digest, output.details)
    drift: dict[str, Any] = {"replaced": name}
    with contextlib.suppress(CommandError):
        have = material.load_request(data := output.data or b"", name)
        reasons = {
            "private_key": have.public_key() != wanted.public_key(),
            "subject_name": drafts.name_drift(have.subject, wanted.subject),
            "encoding": _encoding_drift(data, encoding),
        }
        drift = drafts.drift_of(have, wanted.extensions, wanted.public_key(), digest, **reasons)
    return output.plan(
        "certificate signing request", drift, lambda ctx: wanted.public_bytes(material.ENCODINGS[encoding]), encoding
    )


@state("x509.crl_managed", manages=_FILE)
def crl_managed(
    ctx: ReadContext,
    name: AbsPath,
    signing_private_key: Any,
    revoked: Any,
    *,
    signing_cert: Any,
    days_remaining: int | None = None,
    terms: Terms,
    **file: Annotated[Any, FILE_KEYWORDS],
) -> Plan:
    """Keep a revocation list, issuing it again when it differs or has fewer than `days_remaining` days left.

    Each entry of `revoked` has a `certificate` or a `serial_number`, and may have a `revocation_date` and `extensions`
    such as `CRLReason`. Among the list's own `extensions`, `cRLNumber: auto` counts its issues.
    """
    output, have = Output(ctx, name, file), None
    with contextlib.suppress(CommandError):
        have = material.load_crl(output.data or b"", name)
    key = inputs.private_key(ctx, signing_private_key, terms.signing_private_key_passphrase)
    issuer = inputs.certificate(ctx, signing_cert)
    wanted = signed_crl(ctx, key, issuer, revoked, terms, have)
    drift: dict[str, Any] = {"replaced": name}
    if have is not None:
        start, end = have.last_update_utc, have.next_update_utc
        reasons = {
            "public_key": not have.is_signature_valid(key.public_key()),
            "issuer_name": drafts.name_drift(have.issuer, wanted.issuer),
            "expiration": days_remaining != 0 and (end is None or drafts.is_due(start, end, days_remaining, 30)),
            "last_update": drafts.is_postdated(start),
            "encoding": _encoding_drift(output.data or b"", terms.encoding),
            "revocations": drafts.differences(_entries(have), _entries(wanted)),
        }
        compared = {each.oid: each for each in wanted.extensions}
        if (
            isinstance(terms.extensions, Mapping) and terms.extensions.get("cRLNumber") == "auto"
        ):  # The next number is no drift.
            compared |= {each.oid: each for each in have.extensions if each.oid == x509.CRLNumber.oid}
        drift = drafts.drift_of(have, compared.values(), key.public_key(), terms.digest, **reasons)
    data = wanted.public_bytes(material.ENCODINGS[terms.encoding])
    return output.plan("certificate revocation list", drift, lambda ctx: data, terms.encoding)
