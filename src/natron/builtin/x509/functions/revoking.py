"""Revocation lists."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from cryptography import x509

from natron.builtin.x509 import inputs as _inputs
from natron.builtin.x509 import material
from natron.builtin.x509.extensions import FOR_CRLS, FOR_REVOCATIONS, Parties, parse_extensions
from natron.sdk import AbsPath, ArgumentError, Context, ReadContext, function


def _revocation(
    ctx: ReadContext, entry: Any, include_expired: bool, dates: Mapping[int, datetime]
) -> x509.RevokedCertificate | None:
    if not isinstance(entry, Mapping) or not (entry.get("certificate") or entry.get("serial_number")):
        raise ArgumentError("Each entry of 'revoked' needs a 'certificate' or a 'serial_number'")
    now = datetime.now(UTC)
    if entry.get("certificate"):
        certificate = _inputs.certificate(ctx, entry["certificate"])
        serial, expiry = certificate.serial_number, certificate.not_valid_after_utc
    else:
        serial, expiry = _inputs.serial_number(entry["serial_number"]), _inputs.moment(entry.get("not_after") or now)
    if expiry < now and not include_expired:
        return None
    date = _inputs.moment(entry.get("revocation_date") or dates.get(serial, now))
    builder = x509.RevokedCertificateBuilder().serial_number(serial).revocation_date(date)
    extensions = dict(entry.get("extensions") or {})
    if invalid_since := extensions.pop("invalidityDate", None):
        builder = builder.add_extension(x509.InvalidityDate(_inputs.moment(invalid_since).replace(tzinfo=None)), False)
    for extension in parse_extensions(extensions, FOR_REVOCATIONS, Parties(None)):
        builder = builder.add_extension(extension.value, extension.critical)
    return builder.build()


def signed_crl(
    ctx: ReadContext,
    key: Any,
    issuer: x509.Certificate,
    revoked: Any,
    *,
    include_expired: bool,
    days_valid: int,
    digest: str,
    extensions: Any,
    earlier: x509.CertificateRevocationList | None = None,
) -> x509.CertificateRevocationList:
    """A new list. It keeps the revocation dates of an `earlier` one, and for `cRLNumber: auto` counts on from it."""
    if issuer.public_key() != key.public_key():
        raise ArgumentError("The 'signing_private_key' is not the key of the 'signing_cert'")
    dates = {each.serial_number: each.revocation_date_utc for each in earlier or ()}
    with material.explained("these values for a revocation list"):
        extensions = dict(extensions or {})
        if extensions.get("cRLNumber") == "auto":
            old = [each.value for each in (() if earlier is None else earlier.extensions)]
            extensions["cRLNumber"] = next((each.crl_number for each in old if isinstance(each, x509.CRLNumber)), 0) + 1
        entries = [_revocation(ctx, entry, include_expired, dates) for entry in revoked or ()]
        now = datetime.now(UTC)
        builder = x509.CertificateRevocationListBuilder(revoked_certificates=list(filter(None, entries)))
        builder = builder.issuer_name(issuer.subject).last_update(now).next_update(now + timedelta(days_valid))
        for extension in parse_extensions(extensions, FOR_CRLS, Parties(key.public_key(), issuer)):
            builder = builder.add_extension(extension.value, extension.critical)
        return builder.sign(key, material.digest_for(key.public_key(), digest))


@function("x509.create_crl")
def create_crl(
    ctx: Context,
    signing_private_key: Any,
    revoked: Any,
    signing_cert: Any,
    signing_private_key_passphrase: str | None = None,
    include_expired: bool = False,
    days_valid: int = 100,
    digest: str = "sha256",
    encoding: Literal["pem", "der"] = "pem",
    extensions: Any = None,
    path: AbsPath | None = None,
    raw: bool = False,
) -> str | bytes:
    """Make a revocation list, and give it or write it to `path`. The arguments are those of `x509.crl_managed`."""
    crl = signed_crl(
        ctx,
        _inputs.private_key(ctx, signing_private_key, signing_private_key_passphrase),
        _inputs.certificate(ctx, signing_cert),
        revoked,
        include_expired=include_expired,
        days_valid=days_valid,
        digest=digest,
        extensions=extensions,
    )
    return _inputs.deliver(ctx, crl.public_bytes(material.ENCODINGS[encoding]), path, raw)
