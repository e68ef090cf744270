"""Signing requests."""

from __future__ import annotations

import contextlib
from typing import Any

from natron.builtin.x509 import inputs as _inputs
from natron.builtin.x509 import material
from natron.builtin.x509.drafts import CONTENT_KEYWORDS, digest_drift, extension_drift
from natron.builtin.x509.functions.making import PlainEncoding, signed_request
from natron.builtin.x509.output import Output
from natron.sdk import AbsPath, CommandError, Plan, ReadContext, Resource, state


@state("x509.csr_managed", manages=Resource("file", content=True, drift="snapshot"))
def csr_managed(
    ctx: ReadContext,
    name: AbsPath,
    private_key: Any,
    private_key_passphrase: str | None = None,
    digest: str = "sha256",
    encoding: PlainEncoding = "pem",
    **details: Any,
) -> Plan:
    """Keep a signing request, with a subject and extensions as in `x509.certificate_managed`."""
    output = Output(ctx, name, details, CONTENT_KEYWORDS)
    wanted = signed_request(_inputs.private_key(ctx, private_key, private_key_passphrase), digest, output.details)
    drift: dict[str, Any] = {"replaced": name}
    with contextlib.suppress(CommandError):
        have = material.load_request(data := output.data or b"", name)
        reasons = {
            "private_key": have.public_key() != wanted.public_key(),
            "subject_name": have.subject != wanted.subject and (wanted.subject.rfc4514_string() or True),
            "encoding": (b"-----BEGIN" in data) != (encoding == "pem") and encoding,
        }
        drift = {key: value for key, value in reasons.items() if value}
        drift |= extension_drift(have.extensions, wanted.extensions) | digest_drift(have, wanted.public_key(), digest)
    return output.plan(
        "certificate signing request", drift, lambda ctx: wanted.public_bytes(material.ENCODINGS[encoding]), encoding
    )
