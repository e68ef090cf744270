"""Revocation lists."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

from cryptography import x509

from natron.builtin.x509 import inputs as _inputs
from natron.builtin.x509 import material
from natron.builtin.x509.describing import colon_hex
from natron.builtin.x509.drafts import digest_drift, extension_drift, is_due
from natron.builtin.x509.functions.making import PlainEncoding
from natron.builtin.x509.functions.revoking import signed_crl
from natron.builtin.x509.output import Output
from natron.sdk import AbsPath, CommandError, Plan, ReadContext, Resource, state


def _revocation_drift(have: x509.CertificateRevocationList, wanted: x509.CertificateRevocationList) -> dict[str, Any]:
    old, new = (
        {colon_hex(each.serial_number): (each.revocation_date_utc, set(each.extensions)) for each in crl}
        for crl in (have, wanted)
    )
    drift = {
        "added": [serial for serial in new if serial not in old],
        "changed": [serial for serial in new if old.get(serial, new[serial]) != new[serial]],
        "removed": [serial for serial in old if serial not in new],
    }
    return {"revocations": drift} if any(drift.values()) else {}


@state("x509.crl_managed", manages=Resource("file", content=True, drift="snapshot"))
def crl_managed(
    ctx: ReadContext,
    name: AbsPath,
    signing_private_key: Any,
    revoked: Any,
    *,
    signing_cert: Any,
    days_remaining: int | None = None,
    signing_private_key_passphrase: str | None = None,
    include_expired: bool = False,
    days_valid: int = 100,
    digest: str = "sha256",
    encoding: PlainEncoding = "pem",
    extensions: Any = None,
    **file: Any,
) -> Plan:
    """Keep a revocation list, issuing it again when it differs or has fewer than `days_remaining` days left.

    Each entry of `revoked` has a `certificate` or a `serial_number`, and may have a `revocation_date` and `extensions`
    such as `CRLReason`. Among the list's own `extensions`, `cRLNumber: auto` counts its issues.
    """
    output, have = Output(ctx, name, file), None
    with contextlib.suppress(CommandError):
        have = material.load_crl(output.data or b"", name)
    key = _inputs.private_key(ctx, signing_private_key, signing_private_key_passphrase)
    wanted = signed_crl(
        ctx,
        key,
        _inputs.certificate(ctx, signing_cert),
        revoked,
        include_expired=include_expired,
        days_valid=days_valid,
        digest=digest,
        extensions=extensions,
        earlier=have,
    )
    drift: dict[str, Any] = {"replaced": name}
    if have is not None:
        start, end = have.last_update_utc, have.next_update_utc
        reasons = {
            "public_key": not have.is_signature_valid(key.public_key()),
            "issuer_name": have.issuer != wanted.issuer and wanted.issuer.rfc4514_string(),
            "expiration": days_remaining != 0 and (end is None or is_due(start, end, days_remaining, 30)),
            "encoding": (b"-----BEGIN" in (output.data or b"")) != (encoding == "pem") and encoding,
        }
        counted = isinstance(extensions, Mapping) and extensions.get("cRLNumber") == "auto"
        old, new = (
            [each for each in crl.extensions if not (counted and each.oid == x509.CRLNumber.oid)]
            for crl in (have, wanted)
        )
        drift = {key: value for key, value in reasons.items() if value} | _revocation_drift(have, wanted)
        drift |= extension_drift(old, new) | digest_drift(have, key.public_key(), digest)
    return output.plan(
        "certificate revocation list", drift, lambda ctx: wanted.public_bytes(material.ENCODINGS[encoding]), encoding
    )
