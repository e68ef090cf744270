"""What a certificate or request should say, worked out before anything is signed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from cryptography import x509

from natron.builtin.x509 import inputs as _inputs
from natron.builtin.x509 import material
from natron.builtin.x509.describing import extension_name
from natron.builtin.x509.extensions import FOR_CERTIFICATES, Extension, Parties, parse_extensions
from natron.builtin.x509.names import ATTRIBUTES, OLD_SPELLINGS, distinguished_name
from natron.sdk import ArgumentError, ReadContext

NAME_KEYWORDS = (*ATTRIBUTES, *OLD_SPELLINGS)
CONTENT_KEYWORDS = ("subject", *NAME_KEYWORDS, *FOR_CERTIFICATES)
REQUESTABLE = (
    *CONTENT_KEYWORDS,
    "public_key",
    "csr",
    "digest",
    "serial_number",
    "not_before",
    "not_after",
    "days_valid",
)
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


def extension_drift(have: Iterable[Extension], wanted: Iterable[Extension]) -> dict[str, Any]:
    old, new = ({extension_name(each): each for each in side} for side in (have, wanted))
    drift = {
        "added": [name for name in new if name not in old],
        "changed": [name for name in new if name in old and old[name] != new[name]],
        "removed": [name for name in old if name not in new],
    }
    return {"extensions": drift} if any(drift.values()) else {}


def digest_drift(signed: Any, signer: Any, digest: str) -> dict[str, Any]:
    have, wanted = signed.signature_hash_algorithm, material.digest_for(signer, digest)
    return {"digest": digest} if have and wanted and have.name != wanted.name else {}


def is_due(start: datetime, end: datetime, days_remaining: int | None, usual_days: int) -> bool:
    """Whether to renew. With no margin given, a short life is renewed in its last third rather than on every run."""
    margin = min(timedelta(usual_days), (end - start) / 3) if days_remaining is None else timedelta(days_remaining)
    return end < datetime.now(UTC) + margin


class Draft:
    """A certificate to be. `signing_key` is None where another minion holds it."""

    def __init__(self, ctx: ReadContext, given: Mapping[str, Any], remote: bool = False) -> None:
        self.given = given
        self.digest = str(given.get("digest", "sha256"))
        self.issuer = _inputs.certificate(ctx, given["signing_cert"]) if given.get("signing_cert") else None
        self.signing_key = None if remote else self._signing_key(ctx)
        request = material.load_request(*_inputs.source(ctx, given["csr"])) if given.get("csr") else None
        if request and not request.is_signature_valid:
            raise ArgumentError("The signature of the signing request is not valid")
        self.private_key = self._private_key(ctx)
        if self.private_key:
            self.public_key = self.private_key.public_key()
        elif given.get("public_key") or request:
            self.public_key = _inputs.public_key(ctx, given.get("public_key") or given["csr"])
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
            self.not_before = _inputs.moment(given.get("not_before", now))
            self.not_after = _inputs.moment(
                given.get("not_after") or now + timedelta(int(given.get("days_valid", 365)))
            )
            self.serial_number = _inputs.serial_number(given.get("serial_number", x509.random_serial_number()))

    def _signing_key(self, ctx: ReadContext) -> Any:
        if not self.given.get("signing_private_key"):
            raise ArgumentError("A certificate needs a 'signing_private_key', or a 'ca_server' to sign it")
        key = _inputs.private_key(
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
            key = _inputs.private_key(ctx, self.given["private_key"], passphrase)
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
            for extension in self.extensions:
                builder = builder.add_extension(extension.value, extension.critical)
            return builder.sign(self.signing_key, material.digest_for(self.signer, self.digest))

    def drift(self, have: x509.Certificate, days_remaining: int | None) -> dict[str, Any]:
        """Why a certificate must be issued again. Empty if it need not be."""
        start, end = have.not_valid_before_utc, have.not_valid_after_utc
        fixed = {"not_before": start == self.not_before, "not_after": end == self.not_after}
        fixed["serial_number"] = have.serial_number == self.serial_number
        reasons = {
            "private_key": have.public_key() != self.public_key,
            "signing_private_key": not material.is_signed_by(have, self.signer),
            "subject_name": have.subject != self.subject and (self.subject.rfc4514_string() or True),
            "issuer_name": have.issuer != self.issuer_name and (self.issuer_name.rfc4514_string() or True),
            "expiration": "not_after" not in self.given and is_due(start, end, days_remaining, 90),
            **{key: str(self.given[key]) for key, holds in fixed.items() if key in self.given and not holds},
        }
        drift = extension_drift(have.extensions, self.extensions) | digest_drift(have, self.signer, self.digest)
        return {key: value for key, value in reasons.items() if value} | drift
