"""A small certificate authority in Salt's layout: `BASE/CA/CA_ca_cert.crt`, and `BASE/CA/certs/CN.crt`.

The names of a subject are the keywords C, ST, L, O, OU, CN and emailAddress. `x509` does more, and renews.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from natron.builtin import x509
from natron.host.access import Access
from natron.host.filesteps import Write, make_folders, run_steps
from natron.sdk import (
    AbsPath,
    ArgumentError,
    CommandError,
    Context,
    Missing,
    Names,
    Plan,
    ReadContext,
    Resource,
    TextFile,
    function,
    state,
)
from natron.sdk.keywords import known_only, setting

_SUBJECT = {"C": "US", "ST": "Utah", "L": "Salt Lake City", "O": "SaltStack", "OU": None, "emailAddress": None}
Subject = Annotated[Any, tuple(_SUBJECT)]
_BASE = "ca.contextual_cert_base_path"
_LEAF = {"basicConstraints": "CA:FALSE", "keyUsage": "digitalSignature, keyEncipherment"}
_PURPOSES = {
    "server": {"extendedKeyUsage": "serverAuth"},
    "client": {"extendedKeyUsage": "clientAuth", "keyUsage": "nonRepudiation, digitalSignature, keyEncipherment"},
}
_IDENTIFIERS = {"subjectKeyIdentifier": "hash", "authorityKeyIdentifier": "keyid"}


def _subject(ctx: Context, common_name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    names = _SUBJECT | known_only(ctx, given, _SUBJECT) | {"CN": common_name}
    return {key: value for key, value in names.items() if value}


def _plain(name: str) -> str:
    if "/" in name or name in ("", ".", ".."):
        raise ArgumentError(f"{name!r} cannot be the name of a file")
    return name


def _folder(ctx: Context, ca_name: str, cacert_path: str | None) -> str:
    return os.path.join(cert_base_path(ctx, cacert_path), ca_name)


def _authority(ctx: Context, ca_name: str, cacert_path: str | None, ca_filename: str | None = None) -> str:
    """The path of its certificate and its key, without their endings."""
    return os.path.join(_folder(ctx, ca_name, cacert_path), _plain(ca_filename or f"{ca_name}_ca_cert"))


def _issued(ctx: Context, ca_name: str, cacert_path: str | None, name: str, folder: str | None = None) -> str:
    return os.path.join(folder or f"{_folder(ctx, ca_name, cacert_path)}/certs", _plain(name))


def _write(ctx: Context, path: str, data: str | bytes, private: bool = False) -> None:
    step = Write(
        ctx.files.resolve(path),
        data.encode() if isinstance(data, str) else data,
        Access(mode=0o600 if private else None),
    )
    run_steps(ctx.files, [*make_folders(ctx.files, os.path.dirname(path)), step])


def _key(ctx: Context, path: str, bits: int, replace: bool) -> bytes:
    """A key that is there is kept, unless it is to be replaced."""
    return (not replace and ctx.files.read_bytes(path)) or x509.dump_key(x509.new_key("rsa", bits), "pem", None)


def _self_signed(ctx: Context, stem: str, key: bytes, terms: Mapping[str, Any]) -> None:
    certificate = x509.Draft(ctx, {"signing_private_key": key, **terms}).sign()
    _write(ctx, f"{stem}.key", key, private=True)
    _write(ctx, f"{stem}.crt", x509.pem(certificate))


def _found(ctx: Context, path: str, as_text: bool) -> str:
    if (data := ctx.files.read_bytes(path)) is None:
        raise Missing(f"There is no file {path}")
    return TextFile(data).text if as_text else path


@function("tls.cert_base_path", read_only=True)
def cert_base_path(ctx: Context, cacert_path: AbsPath | None = None) -> str:
    """The folder of the authorities: the setting `ca.cert_base_path`, or else /etc/pki."""
    return cacert_path or ctx.memo.get(_BASE) or setting(ctx, "ca.cert_base_path") or "/etc/pki"


@function("tls.set_ca_path")
def set_ca_path(ctx: Context, cacert_path: AbsPath) -> str:
    """Use another folder of authorities for the rest of this job."""
    ctx.memo[_BASE] = cacert_path
    return cacert_path


@function("tls.ca_exists", read_only=True)
def ca_exists(ctx: Context, ca_name: str, cacert_path: AbsPath | None = None, ca_filename: str | None = None) -> bool:
    """Whether an authority has its certificate."""
    return ctx.files.kind(f"{_authority(ctx, ca_name, cacert_path, ca_filename)}.crt") == "file"


@function("tls.get_ca", read_only=True)
def get_ca(ctx: Context, ca_name: str, as_text: bool = False, cacert_path: AbsPath | None = None) -> str:
    """The path of an authority's certificate, or its text."""
    return _found(ctx, f"{_authority(ctx, ca_name, cacert_path)}.crt", as_text)


@function("tls.get_ca_signed_cert", read_only=True)
def get_ca_signed_cert(
    ctx: Context,
    ca_name: str,
    CN: str = "localhost",
    as_text: bool = False,
    cacert_path: AbsPath | None = None,
    cert_filename: str | None = None,
) -> str:
    """The path of a certificate that an authority has signed, or its text."""
    return _found(ctx, f"{_issued(ctx, ca_name, cacert_path, cert_filename or CN)}.crt", as_text)


@function("tls.get_ca_signed_key")
def get_ca_signed_key(
    ctx: Context,
    ca_name: str,
    CN: str = "localhost",
    as_text: bool = False,
    cacert_path: AbsPath | None = None,
    key_filename: str | None = None,
) -> str:
    """The path of such a certificate's key, or its text."""
    return _found(ctx, f"{_issued(ctx, ca_name, cacert_path, key_filename or CN)}.key", as_text)


@function("tls.create_ca", exclusive=True)
def create_ca(
    ctx: Context,
    ca_name: str,
    bits: int = 2048,
    days: int = 365,
    CN: str = "localhost",
    *,
    cacert_path: AbsPath | None = None,
    ca_filename: str | None = None,
    digest: str = "sha256",
    replace: bool = False,
    fixmode: bool = False,
    **subject: Subject,
) -> str:
    """Make an authority, unless it exists. `replace` and `fixmode` sign it anew, with the key that it has."""
    stem = _authority(ctx, ca_name, cacert_path, ca_filename)
    if ctx.files.kind(f"{stem}.crt") and not (replace or fixmode):
        return f'Certificate for CA named "{ca_name}" already exists'
    usage = {"basicConstraints": "critical, CA:TRUE, pathlen:0", "keyUsage": "critical, keyCertSign, cRLSign"}
    terms = {"days_valid": days, "digest": digest, **usage, **_IDENTIFIERS, **_subject(ctx, CN, subject)}
    _self_signed(ctx, stem, _key(ctx, f"{stem}.key", bits, False), terms)
    return f'Created Private Key: "{stem}.key" Created CA "{ca_name}": "{stem}.crt"'


@function("tls.create_self_signed_cert", exclusive=True)
def create_self_signed_cert(
    ctx: Context,
    tls_dir: str = "tls",
    bits: int = 2048,
    days: int = 365,
    CN: str = "localhost",
    *,
    cacert_path: AbsPath | None = None,
    cert_filename: str | None = None,
    digest: str = "sha256",
    replace: bool = False,
    **subject: Subject,
) -> str:
    """Make a key and a certificate that it signs, unless there is one."""
    stem = _issued(ctx, tls_dir, cacert_path, cert_filename or CN)
    if ctx.files.kind(f"{stem}.crt") and not replace:
        return f'Certificate "{cert_filename or CN}" already exists'
    terms = {"days_valid": days, "digest": digest, **_subject(ctx, CN, subject)}
    _self_signed(ctx, stem, _key(ctx, f"{stem}.key", bits, replace), terms)
    return f'Created Private Key: "{stem}.key" Created Certificate: "{stem}.crt"'


@function("tls.get_extensions", read_only=True)
def get_extensions(ctx: Context, cert_type: str) -> dict[str, dict[str, str]]:
    """The extensions of a `server`, a `client`, or a type under the pillar key `tls.extensions`."""
    own = ctx.pillar.get("tls.extensions") or {}
    if cert_type not in (*own, *_PURPOSES, "common"):
        raise ArgumentError(
            f"There is no type of certificate '{cert_type}'", hint="Add it to the pillar's tls.extensions"
        )
    common = own.get("common") or {"csr": {"basicConstraints": "CA:FALSE"}, "cert": _IDENTIFIERS}
    typed = own.get(cert_type) or {"csr": _LEAF | _PURPOSES[cert_type] if cert_type in _PURPOSES else {}}
    return {use: {**common.get(use, {}), **typed.get(use, {})} for use in ("csr", "cert")}


def _typed(name: str, cert_type: str | None, type_ext: str | bool) -> str:
    """`type_ext` is an ending for the name, or True for the type."""
    return name + ((f"_{cert_type}" if cert_type else "") if type_ext is True else type_ext or "")


@function("tls.create_csr", exclusive=True)
def create_csr(
    ctx: Context,
    ca_name: str,
    bits: int = 2048,
    CN: str = "localhost",
    *,
    subjectAltName: Names | None = None,
    cacert_path: AbsPath | None = None,
    ca_filename: str | None = None,
    csr_path: AbsPath | None = None,
    csr_filename: str | None = None,
    digest: str = "sha256",
    type_ext: str | bool = False,
    cert_type: str = "server",
    replace: bool = False,
    **subject: Subject,
) -> str:
    """Make a key and a request for an authority to sign, unless there is one."""
    _found(ctx, f"{_authority(ctx, ca_name, cacert_path, ca_filename)}.crt", False)
    stem = _issued(ctx, ca_name, cacert_path, csr_filename or _typed(CN, cert_type, type_ext), csr_path)
    if ctx.files.kind(f"{stem}.csr") and not replace:
        return f'Certificate Request "{stem}.csr" already exists'
    terms = _subject(ctx, CN, subject) | get_extensions(ctx, cert_type)["csr"]
    key = _key(ctx, f"{stem}.key", bits, replace)
    terms |= {"subjectAltName": subjectAltName} if subjectAltName else {}
    request = x509.signed_request(x509.private_key(ctx, key), digest, terms)
    _write(ctx, f"{stem}.key", key, private=True)
    _write(ctx, f"{stem}.csr", x509.pem(request))
    return f'Created Private Key: "{stem}.key" Created CSR for "{CN}": "{stem}.csr"'


@function("tls.create_ca_signed_cert", exclusive=True)
def create_ca_signed_cert(
    ctx: Context,
    ca_name: str,
    CN: str,
    days: int = 365,
    cacert_path: AbsPath | None = None,
    ca_filename: str | None = None,
    cert_path: AbsPath | None = None,
    cert_filename: str | None = None,
    digest: str = "sha256",
    cert_type: str | None = None,
    type_ext: str | bool = False,
    replace: bool = False,
) -> str:
    """Sign the request that `tls.create_csr` made, unless its certificate exists."""
    name, authority = _typed(CN, cert_type, type_ext), _authority(ctx, ca_name, cacert_path, ca_filename)
    path = f"{_issued(ctx, ca_name, cacert_path, cert_filename or name, cert_path)}.crt"
    if ctx.files.kind(path) and not replace:
        return f'Certificate "{cert_filename or name}" already exists'
    terms = {"signing_cert": f"{authority}.crt", "signing_private_key": f"{authority}.key", "digest": digest}
    terms |= {"csr": f"{_issued(ctx, ca_name, cacert_path, name, cert_path)}.csr"}
    extensions = get_extensions(ctx, cert_type or "common")["cert"]
    _write(ctx, path, x509.pem(x509.Draft(ctx, {"days_valid": days, **terms, **extensions}).sign()))
    return f'Created Certificate for "{CN}": "{path}"'


@function("tls.create_pkcs12", exclusive=True)
def create_pkcs12(
    ctx: Context, ca_name: str, CN: str, passphrase: str = "", cacert_path: AbsPath | None = None, replace: bool = False
) -> str:
    """Pack a signed certificate with its key and the authority's certificate, unless that was done."""
    stem = _issued(ctx, ca_name, cacert_path, CN)
    if ctx.files.kind(f"{stem}.p12") and not replace:
        return f'Certificate "{CN}" already exists'
    own, issuer = (x509.certificate(ctx, f"{each}.crt") for each in (stem, _authority(ctx, ca_name, cacert_path)))
    packed = x509.Pkcs12(passphrase).pack(x509.private_key(ctx, f"{stem}.key"), own, [issuer])
    _write(ctx, f"{stem}.p12", packed, private=True)
    return f'Created PKCS#12 Certificate for "{CN}": "{stem}.p12"'


@function("tls.get_expiration_date", read_only=True)
def get_expiration_date(ctx: Context, cert: str, date_format: str = "%Y-%m-%d") -> str:
    """When a certificate, given as a path or as text, expires in UTC."""
    return x509.certificate(ctx, cert).not_valid_after_utc.strftime(date_format)


@function("tls.cert_info", read_only=True)
def cert_info(ctx: Context, cert: str, digest: str = "sha256") -> dict[str, Any]:
    """A certificate's names, dates and fingerprint. `extensions` are as `x509.read_certificate` gives them."""
    about = x509.describe_certificate(certificate := x509.certificate(ctx, cert))
    if digest not in about["fingerprints"]:
        raise ArgumentError(f"'digest' must be one of {', '.join(about['fingerprints'])}")
    names = about["extensions"].get("subjectAltName", {}).get("value")
    return {
        **{
            role: {key.replace("MAIL", "emailAddress"): each for key, each in about[role].items()}
            for role in ("subject", "issuer")
        },
        "extensions": about["extensions"],
        "signature_algorithm": about["signature_algorithm"],
        "fingerprint": about["fingerprints"][digest],
        "serial_number": certificate.serial_number,
        "not_before": int(certificate.not_valid_before_utc.timestamp()),
        "not_after": int(certificate.not_valid_after_utc.timestamp()),
        **({"subject_alt_names": [each.partition(":")[2] for each in names]} if names else {}),
    }


@state("tls.valid_certificate", manages=Resource("path", role="needs", drift="never"))
def valid_certificate(
    ctx: ReadContext,
    name: str,
    weeks: float = 0,
    days: float = 0,
    hours: float = 0,
    minutes: float = 0,
    seconds: float = 0,
) -> Plan:
    """Fail unless a certificate is valid now, and for as long again as the other arguments say."""
    certificate, now = x509.certificate(ctx, name), datetime.now(UTC).replace(microsecond=0)
    left, needed = certificate.not_valid_after_utc - now, timedelta(days, seconds, 0, 0, minutes, hours, weeks)
    if certificate.not_valid_before_utc > now:
        raise CommandError("Certificate is not yet valid")
    if left < timedelta():
        raise CommandError("Certificate is expired")
    if left < needed:
        raise CommandError(f"Certificate will expire in {left}, which is less than {needed}")
    return Plan(settled=f"Certificate is valid for {left}")
