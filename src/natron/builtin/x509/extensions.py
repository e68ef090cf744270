"""X.509 extensions from OpenSSL's configuration strings, or from the lists and mappings that stand for them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

from cryptography import x509
from cryptography.x509.oid import AuthorityInformationAccessOID as Access
from cryptography.x509.oid import ExtendedKeyUsageOID as Purpose

from natron.builtin.x509.material import T, explained
from natron.builtin.x509.names import general_name

Extension = x509.Extension[Any]

KEY_USAGES = {
    "digitalSignature": "digital_signature",
    "nonRepudiation": "content_commitment",
    "keyEncipherment": "key_encipherment",
    "dataEncipherment": "data_encipherment",
    "keyAgreement": "key_agreement",
    "keyCertSign": "key_cert_sign",
    "cRLSign": "crl_sign",
    "encipherOnly": "encipher_only",
    "decipherOnly": "decipher_only",
}
PURPOSES = {
    "serverAuth": Purpose.SERVER_AUTH,
    "clientAuth": Purpose.CLIENT_AUTH,
    "codeSigning": Purpose.CODE_SIGNING,
    "emailProtection": Purpose.EMAIL_PROTECTION,
    "timeStamping": Purpose.TIME_STAMPING,
    "OCSPSigning": Purpose.OCSP_SIGNING,
    "ipsecIKE": Purpose.IPSEC_IKE,
    "msSmartcardLogin": Purpose.SMARTCARD_LOGON,
    "pkInitKDC": Purpose.KERBEROS_PKINIT_KDC,
}
ACCESS_METHODS = {"OCSP": Access.OCSP, "caIssuers": Access.CA_ISSUERS}
_REASONS = {flag.value.lower(): flag for flag in x509.ReasonFlags}


class Parties(NamedTuple):
    """Whom an extension may refer to. `issuer` is None where the subject signs for itself."""

    public_key: Any
    issuer: x509.Certificate | None = None


def value_in(holder: x509.Certificate | x509.CertificateRevocationList | None, kind: type[T]) -> T | None:
    values = (each.value for each in (() if holder is None else holder.extensions))
    return next((value for value in values if isinstance(value, kind)), None)


def extended(builder: Any, extensions: Iterable[Extension]) -> Any:
    for extension in extensions:
        builder = builder.add_extension(extension.value, extension.critical)
    return builder


def _listed(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    if isinstance(value, Mapping):
        return [{key: each} for key, each in value.items()]
    return list(value) if isinstance(value, list | tuple) else [value]


def _pairs(items: list[Any], separator: str, known: Collection[str] = ()) -> list[tuple[str, Any]]:
    pairs: list[tuple[Any, Any]] = []
    for item in items:
        pairs += item.items() if isinstance(item, Mapping) else [str(item).partition(separator)[::2]]
    return [(_known(key, dict(zip(known, known, strict=True))) if known else str(key), value) for key, value in pairs]


def _known(word: Any, table: Mapping[str, Any]) -> Any:
    for key, value in table.items():
        if key.lower() == str(word).strip().lower():
            return value
    raise ValueError(f"{word!r} is not one of {', '.join(table)}")


def _numbers(items: list[Any], *keys: str) -> list[int | None]:
    given = dict(_pairs(items, ":", keys))
    return [None if given.get(key) is None else int(given[key]) for key in keys]


def _basic_constraints(items: list[Any], _: Parties) -> Any:
    given = dict(_pairs(items, ":", ("CA", "pathlen")))
    length = None if given.get("pathlen") is None else int(given["pathlen"])
    return x509.BasicConstraints(_known(given.get("CA"), {"true": True, "false": False}), length)


def _key_usage(items: list[Any], _: Parties) -> Any:
    chosen = {_known(item, KEY_USAGES) for item in items}
    return x509.KeyUsage(**{usage: usage in chosen for usage in KEY_USAGES.values()})


def _purpose(item: Any) -> Any:
    return x509.ObjectIdentifier(str(item)) if str(item)[0].isdecimal() else _known(item, PURPOSES)


def _subject_key(items: list[Any], parties: Parties) -> Any:
    if items == ["hash"]:
        return x509.SubjectKeyIdentifier.from_public_key(parties.public_key)
    return x509.SubjectKeyIdentifier(bytes.fromhex("".join(items).replace(":", "")))


def _authority_key(items: list[Any], parties: Parties) -> Any:
    given, issuer = dict(_pairs(items, ":", ("keyid", "issuer"))), parties.issuer
    key_id = None
    if "keyid" in given or issuer is None:
        key = issuer.public_key() if issuer else parties.public_key
        key_id = (value_in(issuer, x509.SubjectKeyIdentifier) or x509.SubjectKeyIdentifier.from_public_key(key)).digest
    if issuer and "issuer" in given and (given["issuer"] == "always" or key_id is None):
        return x509.AuthorityKeyIdentifier(key_id, [x509.DirectoryName(issuer.issuer)], issuer.serial_number)
    return x509.AuthorityKeyIdentifier(key_id, None, None)


def _issuer_names(items: list[Any], parties: Parties) -> Any:
    names: list[Any] = []
    for item in items:
        if item not in ("issuer:copy", {"issuer": "copy"}):
            names.append(general_name(item))
        else:
            names += value_in(parties.issuer, x509.SubjectAlternativeName) or ()
    return x509.IssuerAlternativeName(names)


def _authority_access(items: list[Any], _: Parties) -> Any:
    pairs = _pairs(items, ";", ACCESS_METHODS)
    return x509.AuthorityInformationAccess(
        x509.AccessDescription(ACCESS_METHODS[method], general_name(place)) for method, place in pairs
    )


def _names(value: Any) -> list[x509.GeneralName] | None:
    return [general_name(item) for item in _listed(value)] if value else None


def _distribution_point(item: Any) -> x509.DistributionPoint:
    is_whole = isinstance(item, Mapping) and item.keys() <= {"fullname", "crlissuer", "reasons"}
    point = item if is_whole else {"fullname": [item]}
    reasons = frozenset(_known(each, _REASONS) for each in _listed(point.get("reasons") or []))
    return x509.DistributionPoint(_names(point.get("fullname")), None, reasons or None, _names(point.get("crlissuer")))


def _qualifier(item: Any) -> Any:
    if not isinstance(item, Mapping):
        return str(item)
    numbers = item.get("noticeNumbers")
    return x509.UserNotice(numbers and x509.NoticeReference(item.get("organization"), numbers), item.get("text"))


def _policies(items: list[Any], _: Parties) -> Any:
    return x509.CertificatePolicies(
        x509.PolicyInformation(x509.ObjectIdentifier(oid), list(map(_qualifier, _listed(notes or []))) or None)
        for oid, notes in _pairs(items, ":")
    )


def _name_constraints(items: list[Any], _: Parties) -> Any:
    trees: dict[str, list[Any]] = {"permitted": [], "excluded": []}
    for side, names in _pairs(items, ";", trees):
        trees[side] += [general_name(name, networks=True) for name in _listed(names)]
    return x509.NameConstraints(trees["permitted"] or None, trees["excluded"] or None)


def _only(items: list[Any]) -> Any:
    if len(items) != 1:
        raise ValueError("it takes one value")
    return items[0]


Parser = Callable[[list[Any], Parties], Any]
FOR_CERTIFICATES: dict[str, Parser] = {
    "basicConstraints": _basic_constraints,
    "keyUsage": _key_usage,
    "extendedKeyUsage": lambda items, _: x509.ExtendedKeyUsage(map(_purpose, items)),
    "subjectKeyIdentifier": _subject_key,
    "authorityKeyIdentifier": _authority_key,
    "issuerAltName": _issuer_names,
    "authorityInfoAccess": _authority_access,
    "subjectAltName": lambda items, _: x509.SubjectAlternativeName(map(general_name, items)),
    "crlDistributionPoints": lambda items, _: x509.CRLDistributionPoints(map(_distribution_point, items)),
    "certificatePolicies": _policies,
    "policyConstraints": lambda items, _: x509.PolicyConstraints(
        *_numbers(items, "requireExplicitPolicy", "inhibitPolicyMapping")
    ),
    "inhibitAnyPolicy": lambda items, _: x509.InhibitAnyPolicy(int(_only(items))),
    "nameConstraints": _name_constraints,
    "noCheck": lambda items, _: x509.OCSPNoCheck(),
    "tlsfeature": lambda items, _: x509.TLSFeature(_known(item, x509.TLSFeatureType.__members__) for item in items),
}
FOR_CRLS: dict[str, Parser] = {
    **{name: FOR_CERTIFICATES[name] for name in ("authorityKeyIdentifier", "authorityInfoAccess", "issuerAltName")},
    "cRLNumber": lambda items, _: x509.CRLNumber(int(_only(items))),
    "deltaCRLIndicator": lambda items, _: x509.DeltaCRLIndicator(int(_only(items))),
    "freshestCRL": lambda items, _: x509.FreshestCRL(map(_distribution_point, items)),
}
FOR_REVOCATIONS: dict[str, Parser] = {
    "CRLReason": lambda items, _: x509.CRLReason(_known(_only(items), _REASONS)),
    "certificateIssuer": lambda items, _: x509.CertificateIssuer(map(general_name, items)),
}


def parse_extensions(given: Mapping[str, Any], parsers: Mapping[str, Parser], parties: Parties) -> list[Extension]:
    found = []
    for name, value in given.items():
        if value is None or value is False:
            continue
        with explained(name):
            items = _listed(value)
            critical = "critical" in items or {"critical": True} in items
            items = [item for item in items if item not in ("critical", {"critical": True}, {"critical": False})]
            extension = _known(name, parsers)(items, parties)
            found.append(x509.Extension(extension.oid, critical, extension))
    return found
