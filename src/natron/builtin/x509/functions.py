"""X.509 keys, certificates, signing requests and revocation lists.

Wherever a key or certificate is asked for, give the path of its file, or its text in PEM or base64.
"""

from __future__ import annotations

import contextlib
import glob
import os
from datetime import UTC, datetime, timedelta
from typing import Any

from natron.builtin.x509 import describing, inputs, material
from natron.builtin.x509.authority import Issuer, answer_request, policy_of
from natron.builtin.x509.drafts import CERTIFICATE_KEYWORDS, CONTENT_KEYWORDS, signed_request
from natron.builtin.x509.material import Algorithm, CertificateEncoding, KeyEncoding, Pkcs12, PlainEncoding, pem_blocks
from natron.builtin.x509.names import name_attributes
from natron.builtin.x509.revocations import Terms, signed_crl
from natron.sdk import AbsPath, Context, NatronError, ReadContext, function
from natron.sdk.groups import DEFAULTS
from natron.sdk.keywords import known_only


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
    return inputs.deliver(ctx, data, path, raw, private=True)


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
    key = inputs.private_key(ctx, private_key, private_key_passphrase)
    return inputs.deliver(ctx, material.dump_key(key, encoding, passphrase, pkcs12_encryption_compat), None, raw)


@function("x509.create_certificate")
def create_certificate(
    ctx: Context,
    ca_server: str | None = None,
    signing_policy: str | None = None,
    encoding: CertificateEncoding = "pem",
    append_certs: Any = None,
    packing: Pkcs12 = DEFAULTS,
    path: AbsPath | None = None,
    overwrite: bool = True,
    raw: bool = False,
    **details: Any,
) -> str | bytes:
    """Issue a certificate, and give it or write it to `path`. The details are those of `x509.certificate_managed`."""
    if path and not overwrite and ctx.files.kind(path):
        return f"The file at {path} exists and overwrite was set to false"
    issuer = Issuer(ctx, ca_server, signing_policy, known_only(ctx, details, CERTIFICATE_KEYWORDS))
    chain = inputs.chain(ctx, append_certs)
    data = material.dump_certificates([issuer.issue(ctx), *chain], encoding, issuer.draft.private_key, packing)
    return inputs.deliver(ctx, data, path, raw, private=encoding == "pkcs12")


@function("x509.encode_certificate")
def encode_certificate(
    ctx: Context,
    certificate: Any,
    encoding: CertificateEncoding = "pem",
    append_certs: Any = None,
    private_key: Any = None,
    private_key_passphrase: str | None = None,
    packing: Pkcs12 = DEFAULTS,
    raw: bool = False,
) -> str | bytes:
    """Give a certificate in another encoding, or with a chain."""
    certificates = [inputs.certificate(ctx, certificate), *inputs.chain(ctx, append_certs)]
    key = inputs.private_key(ctx, private_key, private_key_passphrase) if private_key else None
    with material.explained("this key and certificate"):
        return inputs.deliver(ctx, material.dump_certificates(certificates, encoding, key, packing), None, raw)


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
    key = inputs.private_key(ctx, private_key, private_key_passphrase)
    request = signed_request(key, digest, known_only(ctx, details, CONTENT_KEYWORDS))
    return inputs.deliver(ctx, request.public_bytes(material.ENCODINGS[encoding]), path, raw)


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
    return inputs.deliver(ctx, joined.encode(), path, private="PRIVATE KEY" in joined)


@function("x509.create_crl")
def create_crl(
    ctx: Context,
    signing_private_key: Any,
    revoked: Any,
    signing_cert: Any,
    terms: Terms,
    path: AbsPath | None = None,
    raw: bool = False,
) -> str | bytes:
    """Make a revocation list, and give it or write it to `path`. The arguments are those of `x509.crl_managed`."""
    key = inputs.private_key(ctx, signing_private_key, terms.signing_private_key_passphrase)
    issuer = inputs.certificate(ctx, signing_cert)
    crl = signed_crl(ctx, key, issuer, revoked, terms)
    return inputs.deliver(ctx, crl.public_bytes(material.ENCODINGS[terms.encoding]), path, raw)


@function("x509.get_signing_policy")
def get_signing_policy(ctx: Context, signing_policy: str, ca_server: str | None = None) -> dict[str, Any]:
    """Give a signing policy of this minion or of `ca_server`, without its secrets."""
    return policy_of(ctx, signing_policy, ca_server)


@function("x509.sign_remote_certificate")
def sign_remote_certificate(
    ctx: Context, signing_policy: str, kwargs: Any = None, get_signing_policy_only: bool = False
) -> dict[str, Any]:
    """Sign another minion's request under a policy in `x509_signing_policies`, whose `minions` says who may ask.

    The states call this through the master, whose `peer` setting must allow it.
    """
    try:
        return {"data": answer_request(ctx, signing_policy, kwargs, get_signing_policy_only), "errors": []}
    except NatronError as error:
        return {"data": None, "errors": [str(error)]}


@function("x509.read_certificate", read_only=True)
def read_certificate(ctx: ReadContext, certificate: Any) -> dict[str, Any]:
    """Describe a certificate.

    Example: natron exec 'web*' x509.read_certificate /etc/pki/www.crt
    """
    with material.explained("the certificate"):
        return describing.describe_certificate(inputs.certificate(ctx, certificate))


def _each_readable(ctx: ReadContext, pattern: str, read: Any) -> dict[str, Any]:
    found = {}
    for path in filter(os.path.isfile, sorted(glob.glob(pattern))):
        with contextlib.suppress(NatronError):
            found[path] = read(ctx, path)
    return found


@function("x509.read_certificates", read_only=True)
def read_certificates(ctx: ReadContext, glob_path: str) -> dict[str, Any]:
    """Describe the certificates among the files that match a glob."""
    return _each_readable(ctx, glob_path, read_certificate)


@function("x509.read_csr", read_only=True)
def read_csr(ctx: ReadContext, csr: Any) -> dict[str, Any]:
    """Describe a signing request."""
    return describing.describe_request(inputs.request(ctx, csr))


@function("x509.read_crl", read_only=True)
def read_crl(ctx: ReadContext, crl: Any) -> dict[str, Any]:
    """Describe a revocation list."""
    return describing.describe_crl(material.load_crl(*inputs.source(ctx, crl)))


@function("x509.get_pem_entry", read_only=True)
def get_pem_entry(ctx: ReadContext, text: str, pem_type: str | None = None) -> bytes:
    """Give the first PEM block of a text or file, or the first of a type, with its line breaks mended."""
    return pem_blocks(inputs.source(ctx, text)[0].decode("latin-1"), pem_type)[0].encode()


@function("x509.get_pem_entries", read_only=True)
def get_pem_entries(ctx: ReadContext, glob_path: str) -> dict[str, bytes]:
    """Give the first PEM block of each file that matches a glob."""
    return _each_readable(ctx, glob_path, get_pem_entry)


@function("x509.get_public_key", read_only=True)
def get_public_key(ctx: ReadContext, key: Any, passphrase: str | None = None) -> str:
    """Give the public key of a private key, certificate or request."""
    return material.public_pem(inputs.public_key(ctx, key, passphrase))


@function("x509.get_private_key_size", read_only=True)
def get_private_key_size(ctx: ReadContext, private_key: Any, passphrase: str | None = None) -> int | None:
    """Give the bits of an RSA or EC key."""
    return getattr(inputs.private_key(ctx, private_key, passphrase), "key_size", None)


@function("x509.expires", read_only=True)
def expires(ctx: ReadContext, certificate: Any, days: int = 0) -> bool:
    """Tell whether a certificate has expired, or will within some days.

    Example: natron exec '*' x509.expires /etc/pki/www.crt days=14
    """
    return inputs.certificate(ctx, certificate).not_valid_after_utc <= datetime.now(UTC) + timedelta(days)


def _identity(ctx: ReadContext, certificate: Any) -> dict[str, Any]:
    common_name = name_attributes(inputs.certificate(ctx, certificate).subject).get("CN")
    return ({"path": certificate} if str(certificate).startswith("/") else {}) | {"cn": common_name}


@function("x509.expired", read_only=True)
def expired(ctx: ReadContext, certificate: Any) -> dict[str, Any]:
    """As `x509.expires`, with the certificate's path and common name."""
    return _identity(ctx, certificate) | {"expired": expires(ctx, certificate)}


@function("x509.will_expire", read_only=True)
def will_expire(ctx: ReadContext, certificate: Any, days: int) -> dict[str, Any]:
    """As `x509.expired`, some days from now."""
    return {"check_days": days, **_identity(ctx, certificate), "will_expire": expires(ctx, certificate, days)}


@function("x509.verify_private_key", read_only=True)
def verify_private_key(ctx: ReadContext, private_key: Any, public_key: Any, passphrase: str | None = None) -> bool:
    """Tell whether a private key belongs to a public key, certificate or request."""
    return inputs.private_key(ctx, private_key, passphrase).public_key() == inputs.public_key(ctx, public_key)


@function("x509.verify_signature", read_only=True)
def verify_signature(
    ctx: ReadContext, certificate: Any, signing_pub_key: Any = None, signing_pub_key_passphrase: str | None = None
) -> bool:
    """Tell whether a certificate was signed by a key, or else by its own. Dates and chains are not checked."""
    signer = inputs.public_key(ctx, signing_pub_key or certificate, signing_pub_key_passphrase)
    return material.is_signed_by(inputs.certificate(ctx, certificate), signer)


@function("x509.verify_crl", read_only=True)
def verify_crl(ctx: ReadContext, crl: Any, cert: Any) -> bool:
    """Tell whether a revocation list was signed by a certificate's key."""
    return material.load_crl(*inputs.source(ctx, crl)).is_signature_valid(inputs.public_key(ctx, cert))
