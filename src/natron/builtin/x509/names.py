"""Distinguished names and general names, to and from OpenSSL's spellings."""

from __future__ import annotations

import hashlib
import ipaddress
from collections.abc import Mapping
from typing import Any

from cryptography import x509
from cryptography.x509.oid import NameOID

ATTRIBUTES = {
    "C": NameOID.COUNTRY_NAME,
    "ST": NameOID.STATE_OR_PROVINCE_NAME,
    "L": NameOID.LOCALITY_NAME,
    "STREET": NameOID.STREET_ADDRESS,
    "O": NameOID.ORGANIZATION_NAME,
    "OU": NameOID.ORGANIZATIONAL_UNIT_NAME,
    "CN": NameOID.COMMON_NAME,
    "MAIL": NameOID.EMAIL_ADDRESS,
    "SN": NameOID.SURNAME,
    "GN": NameOID.GIVEN_NAME,
    "UID": NameOID.USER_ID,
    "SERIALNUMBER": NameOID.SERIAL_NUMBER,
}
"""In the order that they take in a name."""
OLD_SPELLINGS = {"Email": "MAIL", "emailAddress": "MAIL", "commonName": "CN", "countryName": "C", "localityName": "L"}
OLD_SPELLINGS |= {"stateOrProvinceName": "ST", "organizationName": "O", "organizationalUnitName": "OU", "SP": "ST"}
_PREFIXES: dict[type, str] = {
    x509.DNSName: "DNS",
    x509.RFC822Name: "mail",
    x509.UniformResourceIdentifier: "URI",
    x509.IPAddress: "IP",
}


def respelled(given: Mapping[str, Any]) -> dict[str, Any]:
    """With one spelling for each attribute of a name, so that a second cannot override the first."""
    return {OLD_SPELLINGS.get(key, key): value for key, value in given.items()}


def distinguished_name(subject: Any) -> x509.Name:
    """From an RFC 4514 string, a list of its parts in stored order, or a mapping such as `{CN: example.com}`."""
    if isinstance(subject, Mapping):
        given = {key: value for key, value in respelled(subject).items() if value is not None}
        if unknown := given.keys() - ATTRIBUTES.keys():
            raise ValueError(f"a name has no attribute {', '.join(sorted(map(str, unknown)))}")
        return x509.Name([x509.NameAttribute(oid, str(given[key])) for key, oid in ATTRIBUTES.items() if key in given])
    try:
        return x509.Name.from_rfc4514_string(
            subject if isinstance(subject, str) else ",".join(subject[::-1]), ATTRIBUTES
        )
    except ValueError:
        raise ValueError(f"{subject!r} is not a name such as CN=example.com,O=Example") from None


def name_attributes(name: x509.Name) -> dict[str, Any]:
    return {key: found[0].value for key, oid in ATTRIBUTES.items() if (found := name.get_attributes_for_oid(oid))}


def name_hash(name: x509.Name) -> bytes:
    """The hash that OpenSSL files a certificate under: that of the name's canonical form, without its outer header."""
    canonical = b""
    for part in name.rdns:
        attributes = []
        for each in part:
            oid = _oid_der(each.oid)
            text = b" ".join((each.value.encode() if isinstance(each.value, str) else each.value).lower().split())
            attributes.append(_der(0x30, oid + _der(0x0C, text)))
        canonical += _der(0x31, b"".join(sorted(attributes)))
    return hashlib.sha1(canonical).digest()[3::-1]


def _der(tag: int, body: bytes) -> bytes:
    size = len(body).to_bytes(max((len(body).bit_length() + 7) // 8, 1))
    return bytes([tag, *[0x80 | len(size)] * (len(body) > 127)]) + size + body


def _oid_der(oid: x509.ObjectIdentifier) -> bytes:
    return x509.ExtendedKeyUsage([oid]).public_bytes()[2:]  # A sequence of one.


def _ascii_host(host: str) -> str:
    return ".".join(label if label.isascii() else label.encode("idna").decode() for label in host.split("."))


def general_name(item: Any, networks: bool = False) -> x509.GeneralName:
    """From `DNS:example.com` or `{dns: example.com}`. With `networks`, an IP entry is a range."""
    (kind, value), *more = item.items() if isinstance(item, Mapping) and item else [str(item).partition(":")[::2]]
    kind, text = str(kind).strip().lower(), str(value).strip()
    if more or (kind != "dirname" and isinstance(value, list | Mapping | None)):
        raise ValueError(f"{item!r} is not one name: give each its own item in the list")
    if text and kind == "dns":
        return x509.DNSName(_ascii_host(text))
    if kind in ("ip", "ip address"):
        return x509.IPAddress(ipaddress.ip_network(text) if networks else ipaddress.ip_address(text))
    if kind in ("email", "mail"):
        return x509.RFC822Name(text)
    if kind == "uri":
        return x509.UniformResourceIdentifier(text)
    if kind == "rid":
        return x509.RegisteredID(x509.ObjectIdentifier(text))
    if kind == "dirname":
        return x509.DirectoryName(distinguished_name(value))
    raise ValueError(f"{item!r} is not a name such as DNS:example.com, IP:192.0.2.1, email:, URI:, RID: or dirName:")


def general_name_text(name: Any) -> str:
    if isinstance(name, x509.DirectoryName):
        return f"dirName:{name.value.rfc4514_string()}"
    if isinstance(name, x509.RegisteredID):
        return f"RID:{name.value.dotted_string}"
    if isinstance(name, x509.OtherName):
        return f"otherName:{name.type_id.dotted_string};{name.value.hex()}"
    return f"{_PREFIXES[type(name)]}:{name.value}"
