"""Certificates, requests and revocation lists as plain data."""

from __future__ import annotations

from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes

from natron.builtin.x509.extensions import ACCESS_METHODS, KEY_USAGES, PURPOSES, Extension
from natron.builtin.x509.material import key_type, public_pem
from natron.builtin.x509.names import general_name_text, name_attributes, name_hash

TIME_FORMAT = "%Y-%m-%d %H:%M:%S"
_SPELLINGS = {"cRLDistributionPoints": "crlDistributionPoints", "OCSPNoCheck": "noCheck", "cRLReason": "CRLReason"}
_SPELLINGS |= {"TLSFeature": "tlsfeature"}


def colon_hex(value: bytes | int) -> str:
    data = value if isinstance(value, bytes) else abs(value).to_bytes(max((value.bit_length() + 7) // 8, 1))
    return data.hex(":").upper()


def _oid_name(oid: Any) -> str:
    return oid.dotted_string if oid._name == "Unknown OID" else oid._name


def extension_name(extension: Extension) -> str:
    return _SPELLINGS.get(name := _oid_name(extension.oid), name)


def _texts(names: Any) -> list[str]:
    return list(map(general_name_text, names or ()))


def _details(value: Any) -> dict[str, Any]:
    match value:
        case x509.BasicConstraints():
            return {"ca": value.ca, "pathlen": value.path_length}
        case x509.KeyUsage():
            # The last two cannot be read unless key agreement is set.
            readable = list(KEY_USAGES)[: None if value.key_agreement else -2]
            return {name: name in readable and getattr(value, usage) for name, usage in sorted(KEY_USAGES.items())}
        case x509.ExtendedKeyUsage():
            names = {oid: name for name, oid in PURPOSES.items()}
            return {"value": [names.get(oid, oid.dotted_string) for oid in value]}
        case x509.SubjectKeyIdentifier():
            return {"value": colon_hex(value.digest)}
        case x509.AuthorityKeyIdentifier():
            key_id, serial = (
                each and colon_hex(each) for each in (value.key_identifier, value.authority_cert_serial_number)
            )
            return {"keyid": key_id, "issuer": _texts(value.authority_cert_issuer) or None, "issuer_sn": serial}
        case x509.SubjectAlternativeName() | x509.IssuerAlternativeName() | x509.CertificateIssuer():
            return {"value": _texts(value)}
        case x509.AuthorityInformationAccess():
            names = {oid: name for name, oid in ACCESS_METHODS.items()}
            methods = ((names.get(each.access_method, each.access_method.dotted_string), each) for each in value)
            return {"value": [{method: general_name_text(each.access_location)} for method, each in methods]}
        case x509.CRLDistributionPoints() | x509.FreshestCRL():
            return {"value": [_distribution_point(point) for point in value]}
        case x509.NameConstraints():
            return {"permitted": _texts(value.permitted_subtrees), "excluded": _texts(value.excluded_subtrees)}
        case x509.CertificatePolicies():
            notes = ((each.policy_identifier.dotted_string, each.policy_qualifiers or ()) for each in value)
            return {"value": [{oid: [getattr(each, "explicit_text", each) for each in texts]} for oid, texts in notes]}
        case x509.CRLNumber() | x509.DeltaCRLIndicator():
            return {"value": value.crl_number}
        case x509.CRLReason():
            return {"value": value.reason.value}
    return {"value": colon_hex(value.public_bytes())}


def _distribution_point(point: x509.DistributionPoint) -> dict[str, Any]:
    reasons = sorted(each.value for each in point.reasons or ())
    return {"fullname": _texts(point.full_name), "crlissuer": _texts(point.crl_issuer), "reasons": reasons}


def _extensions(holder: Any) -> dict[str, Any]:
    return {extension_name(each): {"critical": each.critical, **_details(each.value)} for each in holder.extensions}


def _name(role: str, name: x509.Name) -> dict[str, Any]:
    return {
        role: name_attributes(name),
        f"{role}_hash": colon_hex(name_hash(name)),
        f"{role}_str": name.rfc4514_string(),
    }


def _key(public_key: Any) -> dict[str, Any]:
    return {"key_size": getattr(public_key, "key_size", None), "key_type": key_type(public_key)}


def describe_certificate(certificate: x509.Certificate) -> dict[str, Any]:
    digests = (hashes.SHA1(), hashes.SHA256(), hashes.MD5())
    return {
        "version": certificate.version.value + 1,
        **_key(certificate.public_key()),
        "serial_number": colon_hex(certificate.serial_number),
        "fingerprints": {digest.name: colon_hex(certificate.fingerprint(digest)) for digest in digests},
        **_name("subject", certificate.subject),
        **_name("issuer", certificate.issuer),
        "not_before": certificate.not_valid_before_utc.strftime(TIME_FORMAT),
        "not_after": certificate.not_valid_after_utc.strftime(TIME_FORMAT),
        "public_key": public_pem(certificate.public_key()),
        "extensions": _extensions(certificate),
        "signature_algorithm": _oid_name(certificate.signature_algorithm_oid),
    }


def describe_request(request: x509.CertificateSigningRequest) -> dict[str, Any]:
    return {
        **_key(request.public_key()),
        **_name("subject", request.subject),
        "public_key_hash": colon_hex(x509.SubjectKeyIdentifier.from_public_key(request.public_key()).digest),
        "extensions": _extensions(request),
    }


def describe_crl(crl: x509.CertificateRevocationList) -> dict[str, Any]:
    return {
        "issuer": name_attributes(crl.issuer),
        "last_update": crl.last_update_utc.strftime(TIME_FORMAT),
        "next_update": crl.next_update_utc and crl.next_update_utc.strftime(TIME_FORMAT),
        "revoked_certificates": {
            colon_hex(each.serial_number).replace(":", ""): {
                "revocation_date": each.revocation_date_utc.strftime(TIME_FORMAT),
                "extensions": _extensions(each),
            }
            for each in crl
        },
        "extensions": _extensions(crl),
        "signature_algorithm": _oid_name(crl.signature_algorithm_oid),
    }
