"""Certificates that are about to expire."""

from __future__ import annotations

import logging
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from natron.builtin.beacons.offering import Event, number, offer, only, options_of
from natron.sdk import CommandError, Context

if TYPE_CHECKING:
    from cryptography import x509

_ALWAYS, _USUAL_DAYS = -1, 45
_NAME_LABELS = {"DNSName": "DNS", "IPAddress": "IP Address", "RFC822Name": "email", "UniformResourceIdentifier": "URI"}


def _days(options: dict[str, Any], default: float) -> float:
    given = options.get("notify_days")
    return default if given is None else _ALWAYS if str(given) == "-1" else number(given, "notify_days")


def _read(given: dict[str, Any]) -> dict[str, float]:
    only(given, "files", "notify_days")
    if not isinstance(files := given.get("files"), list) or not files:
        raise ValueError("It needs 'files', as a list")
    usual = _days(given, _USUAL_DAYS)
    pairs = (pair for each in files for pair in (each.items() if isinstance(each, dict) else [(each, None)]))
    return {str(path): _days(options_of(path, options, "notify_days"), usual) for path, options in pairs}


@offer("cert_info", _read)
def poll(ctx: Context, files: dict[str, float]) -> list[Event]:
    """Report the certificates in `files` that expire within `notify_days`, or with -1, all of them."""
    from cryptography import x509

    now, due, faults = datetime.now(UTC), [], []
    for path, days in files.items():
        try:
            with open(path, "rb") as file:
                certificate = x509.load_pem_x509_certificate(file.read())
            if days == _ALWAYS or (certificate.not_valid_after_utc - now).days <= days:
                due.append({"cert_path": path, **_described(certificate, now)})
        except (OSError, ValueError) as error:
            faults.append(f"Cannot read {path}: {getattr(error, 'strerror', 'it holds no valid certificate in PEM')}")
    if faults and not due:
        raise CommandError("; ".join(faults))
    for fault in faults:  # One bad file must not hide that another expires.
        logging.getLogger(__name__).error("The beacon cert_info: %s", fault)
    return [{"certificates": due}] if due else []


def _described(certificate: x509.Certificate, now: datetime) -> Event:
    from cryptography import x509

    about: Event = {}
    for key, name in ("issuer", certificate.issuer), ("subject", certificate.subject):
        parts = [
            ("emailAddress" if each.oid == x509.NameOID.EMAIL_ADDRESS else each.rfc4514_attribute_name, str(each.value))
            for each in name
        ]
        about |= {key: ",".join(f'{label}="{value}"' for label, value in parts), f"{key}_dict": dict(parts)}
    for key, moment in ("notAfter", certificate.not_valid_after_utc), ("notBefore", certificate.not_valid_before_utc):
        about |= {f"{key}_raw": f"{moment:%Y%m%d%H%M%SZ}", key: f"{moment:%Y-%m-%d %H:%M:%SZ}"}
    serial = certificate.serial_number
    return about | {
        "serial_number": serial if abs(serial) < 1 << 63 else str(serial),  # An event holds no larger number.
        "signature_algorithm": certificate.signature_algorithm_oid._name,
        "version": certificate.version.value,
        "extensions": [{"ext_name": each.oid._name, "ext_data": _text(each.value)} for each in certificate.extensions],
        "has_expired": certificate.not_valid_after_utc < now,
    }


def _text(extension: x509.ExtensionType) -> str:
    from cryptography import x509

    if isinstance(extension, x509.BasicConstraints):
        limit = "" if extension.path_length is None else f", pathlen:{extension.path_length}"
        return f"CA:{str(extension.ca).upper()}{limit}"
    if isinstance(extension, x509.SubjectAlternativeName):
        return ", ".join(f"{_NAME_LABELS.get(type(each).__name__, 'other')}:{each.value}" for each in extension)
    return str(extension)
