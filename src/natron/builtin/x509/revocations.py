"""Revocation lists."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from cryptography import x509

from natron.builtin.x509 import inputs, material
from natron.builtin.x509.extensions import FOR_CRLS, FOR_REVOCATIONS, Parties, extended, parse_extensions, value_in
from natron.builtin.x509.material import PlainEncoding
from natron.errors import did_you_mean
from natron.sdk import ArgumentError, ReadContext
from natron.sdk.groups import argument_group

_ENTRY_KEYS = ("certificate", "serial_number", "not_after", "revocation_date", "extensions", "reason")


@argument_group
class Terms(NamedTuple):
    """How a revocation list is made."""

    signing_private_key_passphrase: str | None = None
    include_expired: bool = False
    days_valid: int = 100
    digest: str = "sha256"
    encoding: PlainEncoding = "pem"
    extensions: Any = None


def _revocation(
    ctx: ReadContext, entry: Any, include_expired: bool, dates: Mapping[int, datetime]
) -> x509.RevokedCertificate | None:
    if not isinstance(entry, Mapping) or not (entry.get("certificate") or entry.get("serial_number")):
        raise ArgumentError("Each entry of 'revoked' needs a 'certificate' or a 'serial_number'")
    for key in entry.keys() - _ENTRY_KEYS:
        raise ArgumentError(f"An entry of 'revoked' has no key '{key}'", hint=did_you_mean(str(key), _ENTRY_KEYS))
    now = datetime.now(UTC)
    if entry.get("certificate"):
        certificate = inputs.certificate(ctx, entry["certificate"])
        serial, expiry = certificate.serial_number, certificate.not_valid_after_utc
    else:
        serial, expiry = inputs.serial_number(entry["serial_number"]), inputs.moment(entry.get("not_after") or now)
    if expiry < now and not include_expired:
        return None
    date = inputs.moment(entry.get("revocation_date") or dates.get(serial, now))
    builder = x509.RevokedCertificateBuilder().serial_number(serial).revocation_date(date)
    extensions = {"CRLReason": entry.get("reason")} | dict(entry.get("extensions") or {})
    if invalid_since := extensions.pop("invalidityDate", None):
        builder = builder.add_extension(x509.InvalidityDate(inputs.moment(invalid_since).replace(tzinfo=None)), False)
    return extended(builder, parse_extensions(extensions, FOR_REVOCATIONS, Parties(None))).build()


def signed_crl(
    ctx: ReadContext,
    key: Any,
    issuer: x509.Certificate,
    revoked: Any,
    terms: Terms,
    earlier: x509.CertificateRevocationList | None = None,
) -> x509.CertificateRevocationList:
    """A new list. It keeps the revocation dates of an `earlier` one, and for `cRLNumber: auto` counts on from it."""
    if issuer.public_key() != key.public_key():
        raise ArgumentError("The 'signing_private_key' is not the key of the 'signing_cert'")
    dates = {each.serial_number: each.revocation_date_utc for each in earlier or ()}
    with material.explained("these values for a revocation list"):
        extensions = dict(terms.extensions or {})
        if extensions.get("cRLNumber") == "auto":
            last = value_in(earlier, x509.CRLNumber)
            extensions["cRLNumber"] = last.crl_number + 1 if last else 1
        entries = [_revocation(ctx, entry, terms.include_expired, dates) for entry in revoked or ()]
        now = datetime.now(UTC)
        builder = x509.CertificateRevocationListBuilder(revoked_certificates=list(filter(None, entries)))
        builder = builder.issuer_name(issuer.subject).last_update(now).next_update(now + timedelta(terms.days_valid))
        builder = extended(builder, parse_extensions(extensions, FOR_CRLS, Parties(key.public_key(), issuer)))
        return builder.sign(key, material.digest_for(key.public_key(), terms.digest))
