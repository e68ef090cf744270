"""Certificates."""

from __future__ import annotations

import contextlib
from typing import Any

from natron.builtin.x509 import inputs as _inputs
from natron.builtin.x509 import material
from natron.builtin.x509.drafts import CERTIFICATE_KEYWORDS
from natron.builtin.x509.functions.authority import Issuer
from natron.builtin.x509.material import CertificateEncoding, Pkcs12
from natron.builtin.x509.output import Output
from natron.sdk import AbsPath, CommandError, Context, Plan, ReadContext, state
from natron.sdk.context import with_full_context


@state("x509.certificate_managed")
def certificate_managed(
    ctx: ReadContext,
    name: AbsPath,
    days_remaining: int | None = None,
    ca_server: str | None = None,
    signing_policy: str | None = None,
    encoding: CertificateEncoding = "pem",
    append_certs: Any = None,
    *,
    pkcs12_passphrase: str | None = None,
    pkcs12_encryption_compat: bool = False,
    pkcs12_friendlyname: str | None = None,
    **details: Any,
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
    ctx.secrets.add(pkcs12_passphrase or "")
    output = Output(ctx, name, details, CERTIFICATE_KEYWORDS, private=encoding == "pkcs12")
    # Asking the authority for its policy changes nothing.
    issuer = with_full_context(Issuer)(ctx, ca_server, signing_policy, output.details)
    chain = _inputs.chain(ctx, append_certs)
    kept = None
    drift: dict[str, Any] = {"replaced": name}
    with contextlib.suppress(CommandError):
        have = material.load_certificate(output.data or b"", name, pkcs12_passphrase)
        drift = issuer.draft.drift(have.certificate, days_remaining)
        kept = None if drift else have.certificate
        if have.encoding != encoding:
            drift["encoding"] = encoding
        if set(have.chain) != set(chain) or (have.encoding == "pem" and have.chain != chain):
            drift["additional_certs"] = True

    def make(ctx: Context) -> bytes:
        packing = Pkcs12(pkcs12_passphrase, pkcs12_encryption_compat, pkcs12_friendlyname)
        return material.dump_certificates(
            [kept or issuer.issue(ctx), *chain], encoding, issuer.draft.private_key, packing
        )

    return output.plan("certificate", drift, make, encoding)
