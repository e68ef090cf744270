"""New keys, certificates and requests."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, Literal

from cryptography import x509

from natron.builtin.x509 import inputs as _inputs
from natron.builtin.x509 import material
from natron.builtin.x509.drafts import CERTIFICATE_KEYWORDS, CONTENT_KEYWORDS, extensions_of, subject_of
from natron.builtin.x509.extensions import Parties
from natron.builtin.x509.functions.authority import Issuer
from natron.builtin.x509.material import Algorithm, CertificateEncoding, KeyEncoding, Pkcs12
from natron.sdk import AbsPath, ArgumentError, Context, function
from natron.sdk.keywords import known_only

PlainEncoding = Literal["pem", "der"]


@function("x509.create_private_key")
def create_private_key(
    ctx: Context,
    algo: Algorithm = "rsa",
    keysize: int | None = None,
    passphrase: str | None = None,
    encoding: KeyEncoding = "pem",
    pkcs12_encryption_compat: bool = False,
    path: AbsPath | None = None,
    raw: bool = False,
    *,
    bits: int | None = None,
) -> str | bytes:
    """Make a private key, and give it or write it to `path`. `bits` is the older name of `keysize`.

    Example: natron call x509.create_private_key algo=ec path=/etc/pki/www.key
    """
    data = material.dump_key(material.new_key(algo, keysize or bits), encoding, passphrase, pkcs12_encryption_compat)
    return _inputs.deliver(ctx, data, path, raw, private=True)


@function("x509.encode_private_key")
def encode_private_key(
    ctx: Context,
    private_key: Any,
    encoding: KeyEncoding = "pem",
    passphrase: str | None = None,
    private_key_passphrase: str | None = None,
    pkcs12_encryption_compat: bool = False,
    raw: bool = False,
) -> str | bytes:
    """Give a private key in another encoding, or under another passphrase."""
    key = _inputs.private_key(ctx, private_key, private_key_passphrase)
    return _inputs.deliver(ctx, material.dump_key(key, encoding, passphrase, pkcs12_encryption_compat), None, raw)


@function("x509.create_certificate")
def create_certificate(
    ctx: Context,
    ca_server: str | None = None,
    signing_policy: str | None = None,
    encoding: CertificateEncoding = "pem",
    append_certs: Any = None,
    pkcs12_passphrase: str | None = None,
    pkcs12_encryption_compat: bool = False,
    pkcs12_friendlyname: str | None = None,
    path: AbsPath | None = None,
    overwrite: bool = True,
    raw: bool = False,
    **details: Any,
) -> str | bytes:
    """Issue a certificate, and give it or write it to `path`. The details are those of `x509.certificate_managed`."""
    if path and not overwrite and ctx.files.kind(path):
        return f"The file at {path} exists and overwrite was set to false"
    issuer = Issuer(ctx, ca_server, signing_policy, known_only(ctx, details, CERTIFICATE_KEYWORDS))
    chain, packing = (
        _inputs.chain(ctx, append_certs),
        Pkcs12(pkcs12_passphrase, pkcs12_encryption_compat, pkcs12_friendlyname),
    )
    data = material.dump_certificates([issuer.issue(ctx), *chain], encoding, issuer.draft.private_key, packing)
    return _inputs.deliver(ctx, data, path, raw, private=encoding == "pkcs12")


@function("x509.encode_certificate")
def encode_certificate(
    ctx: Context,
    certificate: Any,
    encoding: CertificateEncoding = "pem",
    append_certs: Any = None,
    private_key: Any = None,
    private_key_passphrase: str | None = None,
    pkcs12_passphrase: str | None = None,
    pkcs12_encryption_compat: bool = False,
    pkcs12_friendlyname: str | None = None,
    raw: bool = False,
) -> str | bytes:
    """Give a certificate in another encoding, or with a chain."""
    certificates = [_inputs.certificate(ctx, certificate), *_inputs.chain(ctx, append_certs)]
    key = _inputs.private_key(ctx, private_key, private_key_passphrase) if private_key else None
    packing = Pkcs12(pkcs12_passphrase, pkcs12_encryption_compat, pkcs12_friendlyname)
    with material.explained("this key and certificate"):
        return _inputs.deliver(ctx, material.dump_certificates(certificates, encoding, key, packing), None, raw)


def signed_request(key: Any, digest: str, given: Mapping[str, Any]) -> x509.CertificateSigningRequest:
    builder = x509.CertificateSigningRequestBuilder().subject_name(subject_of(given))
    for extension in extensions_of(given, Parties(key.public_key())):
        builder = builder.add_extension(extension.value, extension.critical)
    with material.explained("these values for a request"):
        return builder.sign(key, material.digest_for(key.public_key(), digest))


@function("x509.create_csr")
def create_csr(
    ctx: Context,
    private_key: Any,
    private_key_passphrase: str | None = None,
    digest: str = "sha256",
    encoding: PlainEncoding = "pem",
    path: AbsPath | None = None,
    raw: bool = False,
    **details: Any,
) -> str | bytes:
    """Make a signing request with a subject and extensions, and give it or write it to `path`."""
    key = _inputs.private_key(ctx, private_key, private_key_passphrase)
    request = signed_request(key, digest, known_only(ctx, details, CONTENT_KEYWORDS))
    return _inputs.deliver(ctx, request.public_bytes(material.ENCODINGS[encoding]), path, raw)


def pem_blocks(text: str, pem_type: str | None) -> list[str]:
    blocks = [block for kind, block in material.tidy_pem(text) if not pem_type or re.fullmatch(pem_type, kind)]
    if not blocks:
        raise ArgumentError(f"The text holds no PEM block{f' of the type {pem_type}' if pem_type else ''}")
    return blocks


@function("x509.write_pem", exclusive=True)
def write_pem(
    ctx: Context, text: str, path: AbsPath, overwrite: bool = True, pem_type: str | None = None
) -> str | bytes:
    """Write PEM text to a file, mending its line breaks. Without `overwrite`, the file's other kinds of block stay."""
    blocks = pem_blocks(text, pem_type)
    if not overwrite:
        kinds = {kind for block in blocks for kind, _ in material.tidy_pem(block)}
        old = material.tidy_pem((ctx.files.read_bytes(path) or b"").decode("latin-1"))
        blocks = [block for kind, block in old if kind not in kinds] + blocks
    joined = "".join(blocks)
    return _inputs.deliver(ctx, joined.encode(), path, private="PRIVATE KEY" in joined)
