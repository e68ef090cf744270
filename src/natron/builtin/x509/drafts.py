"""What a certificate or request should say, worked out before anything is signed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from cryptography import x509

from natron.builtin.x509 import inputs, material
from natron.builtin.x509.describing import extension_name
from natron.builtin.x509.extensions import FOR_CERTIFICATES, Extension, Parties, extended, parse_extensions
from natron.builtin.x509.names import ATTRIBUTES, OLD_SPELLINGS, distinguished_name
from natron.sdk import ArgumentError, ReadContext

NAME_KEYWORDS = (*ATTRIBUTES, *OLD_SPELLINGS)
CONTENT_KEYWORDS = ("subject", *NAME_KEYWORDS, *FOR_CERTIFICATES)
_TERMS = ("digest", "serial_number", "not_before", "not_after", "days_valid")
REQUESTABLE = (*CONTENT_KEYWORDS, *_TERMS, "public_key", "csr")
"""All that another minion may ask of a certificate authority."""
CERTIFICATE_KEYWORDS = (
    *REQUESTABLE,
    *("private_key", "private_key_passphrase", "signing_private_key", "signing_private_key_passphrase", "signing_cert"),
    *("copypath", "prepend_cn"),
)


def subject_of(given: Mapping[str, Any]) -> x509.Name:
    with material.explained("the subject"):
        return distinguished_name(given.get("subject") or {key: given[key] for key in NAME_KEYWORDS if key in given})


def extensions_of(given: Mapping[str, Any], parties: Parties) -> list[Extension]:
    return parse_extensions({key: given[key] for key in FOR_CERTIFICATES if key in given}, FOR_CERTIFICATES, parties)


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, list[str]]:
    """The keys that were added, changed and removed. Empty if there are none."""
    found = {
        "added": [key for key in new if key not in old],
        "changed": [key for key in new if key in old and old[key] != new[key]],
        "removed": [key for key in old if key not in new],
    }
    return found if any(found.values()) else {}


def name_drift(have: x509.Name, wanted: x509.Name) -> str | bool:
    return have != wanted and (wanted.rfc4514_string() or True)


def drift_of(have: Any, extensions: Iterable[Extension], signer: Any, digest: str, **reasons: Any) -> dict[str, Any]:
    """Why a certificate, request or list must be signed again: its extensions, its digest, and `reasons` that hold."""
    old, new = ({extension_name(each): each for each in side} for side in (have.extensions, extensions))
    own, wanted = have.signature_hash_algorithm, material.digest_for(signer, digest)
    reasons |= {"extensions": differences(old, new), "digest": own and wanted and own.name != wanted.name and digest}
    return {key: value for key, value in reasons.items() if value}


def is_due(start: datetime, end: datetime, days_remaining: int | None, usual_days: int) -> bool:
    """Whether to renew. With no margin given, a short life is renewed in its last third rather than on every run."""
    margin = min(timedelta(usual_days), (end - start) / 3) if days_remaining is None else timedelta(days_remaining)
    return end < datetime.now(UTC) + margin


def is_postdated(start: datetime) -> bool:
    """What was signed while the clock was far ahead is refused by everyone until that time comes."""
    return start > datetime.now(UTC) + timedelta(days=1)


class Draft:
    """A certificate to be. `signing_key` is None where another minion holds it."""

    def __init__(self, ctx: ReadContext, given: Mapping[str, Any], remote: bool = False) -> None:
        self.given = given
        self.digest = str(given.get("digest", "sha256"))
        self.issuer = inputs.certificate(ctx, given["signing_cert"]) if given.get("signing_cert") else None
        self.signing_key = None if remote else self._signing_key(ctx)
        request = inputs.request(ctx, given["csr"]) if given.get("csr") else None
        if request and not request.is_signature_valid:
            raise ArgumentError("The signature of the signing request is not valid")
        self.private_key = self._private_key(ctx)
        if self.private_key:
            self.public_key = self.private_key.public_key()
        elif given.get("public_key") or request:
            self.public_key = inputs.public_key(ctx, given.get("public_key") or given["csr"])
        else:
            raise ArgumentError("A certificate needs a 'private_key', a 'public_key' or a 'csr'")
        self.signer = self.issuer.public_key() if self.issuer else self.public_key
        self.subject = subject_of(given)
        if request and not self.subject.rdns:
            self.subject = request.subject
        self.issuer_name = self.issuer.subject if self.issuer else self.subject
        self.extensions = extensions_of(given, Parties(self.public_key, self.issuer))
        if request:
            own = {each.oid for each in self.extensions}
            self.extensions += [each for each in request.extensions if each.oid not in own]
        with material.explained("the certificate's dates or serial number"):
            now = datetime.now(UTC)
            self.not_before = inputs.moment(given.get("not_before", now))
            self.not_after = inputs.moment(given.get("not_after") or now + timedelta(int(given.get("days_valid", 365))))
            self.serial_number = inputs.serial_number(given.get("serial_number", x509.random_serial_number()))

    def _signing_key(self, ctx: ReadContext) -> Any:
        if not self.given.get("signing_private_key"):
            raise ArgumentError("A certificate needs a 'signing_private_key', or a 'ca_server' to sign it")
        key = inputs.private_key(
            ctx, self.given["signing_private_key"], self.given.get("signing_private_key_passphrase")
        )
        if self.issuer and self.issuer.public_key() != key.public_key():
            raise ArgumentError("The 'signing_private_key' is not the key of the 'signing_cert'")
        return key

    def _private_key(self, ctx: ReadContext) -> Any:
        key = None
        if self.given.get("private_key"):
            passphrase = self.given.get("private_key_passphrase")
            if self.given["private_key"] == self.given.get("signing_private_key"):
                passphrase = passphrase or self.given.get("signing_private_key_passphrase")
            key = inputs.private_key(ctx, self.given["private_key"], passphrase)
        if self.issuer is not None:
            return key
        if key and self.signing_key and key.public_key() != self.signing_key.public_key():
            hint = "To have an authority sign it, name that one's certificate in 'signing_cert'"
            raise ArgumentError("A self-signed certificate cannot be for another 'private_key'", hint=hint)
        return self.signing_key

    def sign(self) -> x509.Certificate:
        assert self.signing_key
        with material.explained("these values for a certificate"):
            builder = x509.CertificateBuilder().subject_name(self.subject).issuer_name(self.issuer_name)
            builder = builder.public_key(self.public_key).serial_number(self.serial_number)
            builder = builder.not_valid_before(self.not_before).not_valid_after(self.not_after)
            return extended(builder, self.extensions).sign(
                self.signing_key, material.digest_for(self.signer, self.digest)
            )

    def drift(self, have: x509.Certificate, days_remaining: int | None) -> dict[str, Any]:
        """Why a certificate must be issued again. Empty if it need not be."""
        start, end = have.not_valid_before_utc, have.not_valid_after_utc
        fixed = {"not_before": start == self.not_before, "not_after": end == self.not_after}
        fixed["serial_number"] = have.serial_number == self.serial_number
        reasons = {
            "private_key": have.public_key() != self.public_key,
            "signing_private_key": not material.is_signed_by(have, self.signer),
            "subject_name": name_drift(have.subject, self.subject),
            "issuer_name": name_drift(have.issuer, self.issuer_name),
            "expiration": "not_after" not in self.given and is_due(start, end, days_remaining, 90),
            "not_before": "not_before" not in self.given and is_postdated(start),
            **{key: str(self.given[key]) for key, holds in fixed.items() if key in self.given and not holds},
        }
        return drift_of(have, self.extensions, self.signer, self.digest, **reasons)


def signed_request(key: Any, digest: str, given: Mapping[str, Any]) -> x509.CertificateSigningRequest:
    builder = x509.CertificateSigningRequestBuilder().subject_name(subject_of(given))
    builder = extended(builder, extensions_of(given, Parties(key.public_key())))
    with material.explained("these values for a request"):
        return builder.sign(key, material.digest_for(key.public_key(), digest))
