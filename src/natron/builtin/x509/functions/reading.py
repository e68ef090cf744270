"""Looking at keys, certificates, requests and revocation lists."""

from __future__ import annotations

import contextlib
import glob
import os
from datetime import UTC, datetime, timedelta
from typing import Any

from natron.builtin.x509 import describing, material
from natron.builtin.x509 import inputs as _inputs
from natron.builtin.x509.functions.making import pem_blocks
from natron.builtin.x509.names import name_attributes
from natron.sdk import NatronError, ReadContext, function


@function("x509.read_certificate", read_only=True)
def read_certificate(ctx: ReadContext, certificate: Any) -> dict[str, Any]:
    """Describe a certificate.

    Example: natron exec 'web*' x509.read_certificate /etc/pki/www.crt
    """
    with material.explained("the certificate"):
        return describing.describe_certificate(_inputs.certificate(ctx, certificate))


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
    return describing.describe_request(material.load_request(*_inputs.source(ctx, csr)))


@function("x509.read_crl", read_only=True)
def read_crl(ctx: ReadContext, crl: Any) -> dict[str, Any]:
    """Describe a revocation list."""
    return describing.describe_crl(material.load_crl(*_inputs.source(ctx, crl)))


@function("x509.get_pem_entry", read_only=True)
def get_pem_entry(ctx: ReadContext, text: str, pem_type: str | None = None) -> bytes:
    """Give the first PEM block of a text or file, or the first of a type, with its line breaks mended."""
    return pem_blocks(_inputs.source(ctx, text)[0].decode("latin-1"), pem_type)[0].encode()


@function("x509.get_pem_entries", read_only=True)
def get_pem_entries(ctx: ReadContext, glob_path: str) -> dict[str, bytes]:
    """Give the first PEM block of each file that matches a glob."""
    return _each_readable(ctx, glob_path, get_pem_entry)


@function("x509.get_public_key", read_only=True)
def get_public_key(ctx: ReadContext, key: Any, passphrase: str | None = None) -> str:
    """Give the public key of a private key, certificate or request."""
    return material.public_pem(_inputs.public_key(ctx, key, passphrase))


@function("x509.get_private_key_size", read_only=True)
def get_private_key_size(ctx: ReadContext, private_key: Any, passphrase: str | None = None) -> int | None:
    """Give the bits of an RSA or EC key."""
    return getattr(_inputs.private_key(ctx, private_key, passphrase), "key_size", None)


@function("x509.expires", read_only=True)
def expires(ctx: ReadContext, certificate: Any, days: int = 0) -> bool:
    """Tell whether a certificate has expired, or will within some days.

    Example: natron exec '*' x509.expires /etc/pki/www.crt days=14
    """
    return _inputs.certificate(ctx, certificate).not_valid_after_utc <= datetime.now(UTC) + timedelta(days)


def _identity(ctx: ReadContext, certificate: Any) -> dict[str, Any]:
    common_name = name_attributes(_inputs.certificate(ctx, certificate).subject).get("CN")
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
    return _inputs.private_key(ctx, private_key, passphrase).public_key() == _inputs.public_key(ctx, public_key)


@function("x509.verify_signature", read_only=True)
def verify_signature(
    ctx: ReadContext, certificate: Any, signing_pub_key: Any = None, signing_pub_key_passphrase: str | None = None
) -> bool:
    """Tell whether a certificate was signed by a key, or else by its own. Dates and chains are not checked."""
    signer = _inputs.public_key(ctx, signing_pub_key or certificate, signing_pub_key_passphrase)
    return material.is_signed_by(_inputs.certificate(ctx, certificate), signer)


@function("x509.verify_crl", read_only=True)
def verify_crl(ctx: ReadContext, crl: Any, cert: Any) -> bool:
    """Tell whether a revocation list was signed by a certificate's key."""
    return material.load_crl(*_inputs.source(ctx, crl)).is_signature_valid(_inputs.public_key(ctx, cert))
