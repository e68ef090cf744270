"""Makes keys and certificates. Daemons call this through `in_child`, since `cryptography` costs them memory."""

from __future__ import annotations

import datetime
import ipaddress

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from natron.errors import RefusedError
from natron.wire.tls import MASTER_NAME, Identity, fingerprint

# No date depends on the signer's clock, which may be wrong, except the end of a minion's certificate.
_ALWAYS = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_NEVER = datetime.datetime(9999, 12, 31, 23, 59, 59, tzinfo=datetime.UTC)  # RFC 5280's mark for no expiry.
_OF_AN_AUTHORITY = [
    x509.BasicConstraints(ca=True, path_length=None),
    x509.KeyUsage(False, False, False, False, False, True, True, False, False),  # Signs certificates and CRLs.
]


def new_key() -> tuple[str, str]:
    """A private key and its public key, as PEM."""
    key = ec.generate_private_key(ec.SECP256R1())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private.decode(), key.public_key().public_bytes(
        pem, serialization.PublicFormat.SubjectPublicKeyInfo
    ).decode()


def new_authority() -> tuple[str, str]:
    """An authority's private key and self-signed certificate, as PEM."""
    private, public = new_key()
    name = _name(f"Natron authority {fingerprint(public)[:23]}")
    return private, _sign(name, _public_key(public), name, private, _NEVER, _OF_AN_AUTHORITY)


def successor(authority_key: str, authority: str) -> tuple[str, str, str]:
    """A new authority's key and certificate, and the link by which those who trust only the old one can trust it."""
    private, certificate = new_authority()
    new = x509.load_pem_x509_certificate(certificate.encode())
    public_key = new.public_key()
    assert isinstance(public_key, ec.EllipticCurvePublicKey)
    link = _sign(new.subject, public_key, _subject(authority), authority_key, _NEVER, _OF_AN_AUTHORITY)
    return private, certificate, link


def master_pair(authority_key: str, authority: str) -> str:
    """A new private key for a master, then its certificate."""
    private, public = new_key()
    use = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    critical = [use, x509.SubjectAlternativeName([x509.DNSName(MASTER_NAME)])]
    issuer = _subject(authority)
    return private + _sign(_name(MASTER_NAME), _public_key(public), issuer, authority_key, _NEVER, critical)


def minion_certificate(authority_key: str, authority: str, minion_id: str, public_key: str, days: float) -> str:
    """A certificate for clients only, so that no minion can pose as the master."""
    names = [x509.UniformResourceIdentifier(uri) for uri in Identity(minion_id, fingerprint(public_key)).uris()]
    critical = [x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]), x509.SubjectAlternativeName(names)]
    ends = datetime.datetime.now(datetime.UTC) + datetime.timedelta(days=days)
    return _sign(_name("natron-minion"), _public_key(public_key), _subject(authority), authority_key, ends, critical)


def public_key_of(private_key: str) -> str | None:
    """As PEM. None if the private key is damaged."""
    try:
        key = serialization.load_pem_private_key(private_key.encode(), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        return None
    public = ec.derive_private_key(key.private_numbers().private_value, key.curve).public_key()
    if public != key.public_key():
        return None
    return public.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo).decode()


def is_issued_by(certificate: str, authority: str) -> bool:
    """False too if either is damaged. An authority is issued by itself."""
    try:
        issued, issuer = (x509.load_pem_x509_certificate(pem.encode()) for pem in (certificate, authority))
        issued.verify_directly_issued_by(issuer)
        named = issued.extensions.get_extension_for_class(x509.AuthorityKeyIdentifier).value.key_identifier
        return named == x509.SubjectKeyIdentifier.from_public_key(issuer.public_key()).digest
    except (ValueError, TypeError, InvalidSignature, UnsupportedAlgorithm, x509.InvalidVersion, x509.ExtensionNotFound):
        return False


def self_signed(hosts: list[str]) -> tuple[str, str]:
    """A private key and a server's certificate for these names and addresses, which clients must be given."""
    private, public = new_key()
    name = _name(f"Natron API {fingerprint(public)[:23]}")
    use = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    critical = [use, x509.SubjectAlternativeName(list(map(_host, hosts)))]
    return private, _sign(name, _public_key(public), name, private, _NEVER, critical)


def _host(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())


def _subject(certificate: str) -> x509.Name:
    return x509.load_pem_x509_certificate(certificate.encode()).subject


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _public_key(pem: str) -> ec.EllipticCurvePublicKey:
    try:
        key = serialization.load_pem_public_key(pem.encode())
    except ValueError:
        key = None
    if not isinstance(key, ec.EllipticCurvePublicKey):
        raise RefusedError("The key is not an elliptic-curve public key in PEM form")
    return key


def _sign(
    subject: x509.Name,
    public_key: ec.EllipticCurvePublicKey,
    issuer: x509.Name,
    issuer_key: str,
    ends: datetime.datetime,
    critical: list[x509.ExtensionType],
) -> str:
    signer = serialization.load_pem_private_key(issuer_key.encode(), None)
    assert isinstance(signer, ec.EllipticCurvePrivateKey)
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer)
        .public_key(public_key)
        .serial_number(x509.random_serial_number())
        .not_valid_before(_ALWAYS)
        .not_valid_after(ends)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(public_key), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
    )
    for extension in critical:
        builder = builder.add_extension(extension, critical=True)
    return builder.sign(signer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()
