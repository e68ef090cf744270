"""Keys and certificates in each of their encodings."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat, pkcs7, pkcs12

from natron.errors import ArgumentError, CommandError
from natron.sdk.groups import argument_group

T = TypeVar("T")
Algorithm = Literal["rsa", "ec", "ed25519", "ed448"]
PlainEncoding = Literal["pem", "der"]
KeyEncoding = Literal["pem", "der", "pkcs12"]
CertificateEncoding = Literal["pem", "der", "pkcs7_pem", "pkcs7_der", "pkcs12"]

ENCODINGS = {"pem": Encoding.PEM, "der": Encoding.DER}
PEM_BLOCK = re.compile(r"-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END \1-----", re.DOTALL)
_CURVES: dict[int, ec.EllipticCurve] = {256: ec.SECP256R1(), 384: ec.SECP384R1(), 521: ec.SECP521R1()}
_ALGORITHMS = {
    "rsa": rsa.RSAPublicKey,
    "ec": ec.EllipticCurvePublicKey,
    "ed25519": ed25519.Ed25519PublicKey,
    "ed448": ed448.Ed448PublicKey,
}
_DIGESTS = ("sha224", "sha256", "sha384", "sha512", "sha3_224", "sha3_256", "sha3_384", "sha3_512")


class StoredKey(NamedTuple):
    key: Any
    encoding: str
    encrypted: bool


class StoredCertificate(NamedTuple):
    certificate: x509.Certificate
    encoding: str
    chain: list[x509.Certificate]
    friendly_name: bytes | None = None


@argument_group
class Pkcs12(NamedTuple):
    """How to pack a PKCS#12 file. `pkcs12_encryption_compat` is the weak encryption that old systems need."""

    pkcs12_passphrase: str | None = None
    pkcs12_encryption_compat: bool = False
    pkcs12_friendlyname: str | None = None

    def pack(self, key: Any, certificate: x509.Certificate | None, chain: Sequence[x509.Certificate] = ()) -> bytes:
        passphrase, compatible, friendly_name = self
        encryption = _encryption(passphrase)
        if passphrase and compatible:
            builder = PrivateFormat.PKCS12.encryption_builder().kdf_rounds(50000).hmac_hash(hashes.SHA1())
            encryption = builder.key_cert_algorithm(pkcs12.PBES.PBESv1SHA1And3KeyTripleDESCBC).build(
                passphrase.encode()
            )
        name = friendly_name.encode() if friendly_name else None
        return pkcs12.serialize_key_and_certificates(name, key, certificate, list(chain) or None, encryption)


@contextlib.contextmanager
def explained(subject: str) -> Iterator[None]:
    """Report what `cryptography`, or a parser of ours, rejects in a user's values."""
    try:
        yield
    except (ValueError, TypeError, OverflowError, UnsupportedAlgorithm) as error:
        raise ArgumentError(f"Cannot use {subject}: {error}") from None


def _first_that_loads(what: str, data: bytes, *loaders: Callable[[bytes], T]) -> T:
    for load in loaders:
        with contextlib.suppress(ValueError, TypeError, UnsupportedAlgorithm):
            if found := load(data):
                return found
    raise CommandError(f"Cannot read {what}")


def _encryption(passphrase: str | None) -> serialization.KeySerializationEncryption:
    return serialization.BestAvailableEncryption(passphrase.encode()) if passphrase else serialization.NoEncryption()


def new_key(algorithm: str, size: int | None) -> Any:
    if algorithm == "rsa":
        if not 2048 <= (size or 2048) <= 16384:
            raise ArgumentError(f"An RSA key takes 2048 to 16384 bits, not {size}")
        return rsa.generate_private_key(65537, size or 2048)
    if algorithm == "ec":
        if (size or 256) not in _CURVES:
            raise ArgumentError(f"An EC key takes 256, 384 or 521 bits, not {size}")
        return ec.generate_private_key(_CURVES[size or 256])
    return (ed25519.Ed25519PrivateKey if algorithm == "ed25519" else ed448.Ed448PrivateKey).generate()


def key_type(public_key: Any) -> str:
    return next((name for name, kind in _ALGORITHMS.items() if isinstance(public_key, kind)), "unknown")


def key_drift(key: Any, algo: str | None, keysize: int | None) -> dict[str, Any]:
    """What is asked of a private key, and that it does not have."""
    sought = (("algo", algo, key_type(key.public_key())), ("keysize", keysize, getattr(key, "key_size", keysize)))
    return {what: wanted for what, wanted, own in sought if wanted and wanted != own}


def digest_for(public_key: Any, digest: str) -> Any:
    """The hash that this key's owner signs with. Edwards curves bring their own."""
    if digest.lower() not in _DIGESTS:
        raise ArgumentError(f"'digest' must be one of {', '.join(_DIGESTS)}, not {digest!r}")
    return None if key_type(public_key) in ("ed25519", "ed448") else getattr(hashes, digest.upper())()


def load_key(data: bytes, passphrase: str | None, name: str) -> StoredKey:
    def attempts(secret: bytes | None) -> list[Callable[[bytes], StoredKey | None]]:
        def from_pkcs12(data: bytes) -> StoredKey | None:
            key = pkcs12.load_pkcs12(data, secret).key
            return StoredKey(key, "pkcs12", bool(secret)) if key else None

        return [
            lambda data: StoredKey(serialization.load_pem_private_key(data, secret), "pem", bool(secret)),
            lambda data: StoredKey(serialization.load_der_private_key(data, secret), "der", bool(secret)),
            from_pkcs12,
        ]

    what = f"{name}: it is not a private key, or {'the passphrase is wrong' if passphrase else 'it needs a passphrase'}"
    found = _first_that_loads(what, data, *attempts(None), *(attempts(passphrase.encode()) if passphrase else ()))
    assert found
    return found


def is_der_key(data: bytes) -> bool:
    try:
        return bool(serialization.load_der_private_key(data, None))
    except (ValueError, UnsupportedAlgorithm):
        return False
    except TypeError:  # It needs a passphrase.
        return True


def dump_key(key: Any, encoding: str, passphrase: str | None, compatible: bool = False) -> bytes:
    if encoding == "pkcs12":
        return Pkcs12(passphrase, compatible).pack(key, None)
    return key.private_bytes(ENCODINGS[encoding], PrivateFormat.PKCS8, _encryption(passphrase))


def pem(signed: x509.Certificate | x509.CertificateSigningRequest) -> str:
    return signed.public_bytes(Encoding.PEM).decode()


def public_pem(public_key: Any) -> str:
    return public_key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()


def load_public_key(data: bytes, passphrase: str | None, name: str) -> Any:
    """A public key as such, or that of a certificate, request or private key."""
    with contextlib.suppress(ValueError, UnsupportedAlgorithm):
        return (serialization.load_pem_public_key if b"-----BEGIN" in data else serialization.load_der_public_key)(data)
    with contextlib.suppress(CommandError):
        return load_certificate(data, name, passphrase).certificate.public_key()
    with contextlib.suppress(CommandError):
        return load_request(data, name).public_key()
    return load_key(data, passphrase, name).key.public_key()


def load_certificate(data: bytes, name: str, passphrase: str | None = None) -> StoredCertificate:
    def stored(encoding: str, certificates: list[x509.Certificate]) -> StoredCertificate:
        if encoding.startswith("pkcs7"):  # It keeps no order, so begin with the one that issued no other.
            issuers = {each.issuer for each in certificates if each.issuer != each.subject}
            certificates.sort(key=lambda each: each.subject in issuers)
        first, *chain = certificates
        return StoredCertificate(first, encoding, chain)

    def from_pkcs12(data: bytes) -> StoredCertificate:
        packed = pkcs12.load_pkcs12(data, passphrase.encode() if passphrase else None)
        own, *chain = filter(None, (packed.cert, *packed.additional_certs))
        return StoredCertificate(own.certificate, "pkcs12", [each.certificate for each in chain], own.friendly_name)

    return _first_that_loads(
        f"{name}: it is not a certificate",
        data,
        lambda data: stored("pem", x509.load_pem_x509_certificates(data)),
        lambda data: stored("der", [x509.load_der_x509_certificate(data)]),
        lambda data: stored("pkcs7_pem", pkcs7.load_pem_pkcs7_certificates(data)),
        from_pkcs12,
        lambda data: stored("pkcs7_der", pkcs7.load_der_pkcs7_certificates(data)),
    )


def dump_certificates(certificates: list[x509.Certificate], encoding: str, key: Any, packing: Pkcs12) -> bytes:
    if encoding == "pkcs12":
        if key is None:
            raise ArgumentError("The encoding pkcs12 needs the 'private_key'")
        return packing.pack(key, certificates[0], certificates[1:])
    if encoding.startswith("pkcs7"):
        return pkcs7.serialize_certificates(certificates, ENCODINGS[encoding[-3:]])
    if encoding == "der" and certificates[1:]:
        raise ArgumentError("The encoding der holds one certificate, so it cannot take 'append_certs'")
    return b"".join(each.public_bytes(ENCODINGS[encoding]) for each in certificates)


def load_request(data: bytes, name: str) -> x509.CertificateSigningRequest:
    return _first_that_loads(
        f"{name}: it is not a signing request", data, x509.load_pem_x509_csr, x509.load_der_x509_csr
    )


def load_crl(data: bytes, name: str) -> x509.CertificateRevocationList:
    try:
        return (x509.load_pem_x509_crl if b"-----BEGIN" in data else x509.load_der_x509_crl)(data)
    except ValueError:
        raise CommandError(f"Cannot read {name}: it is not a revocation list") from None


def tidy_pem(text: str) -> list[tuple[str, str]]:
    """The type and the clean text of each PEM block, even where YAML has folded its lines into one."""
    blocks = []
    for kind, inside in PEM_BLOCK.findall(text.replace("\\n", "\n")):
        headers = re.findall(r"(?:Proc-Type|DEK-Info): \S+", inside)
        body = "".join(re.sub(r"(?:Proc-Type|DEK-Info): \S+", "", inside).split())
        lines = [*headers, *[""] * bool(headers), *re.findall(".{1,64}", body)]
        blocks.append((kind, "\n".join([f"-----BEGIN {kind}-----", *lines, f"-----END {kind}-----", ""])))
    return blocks


def is_signed_by(signed: Any, public_key: Any) -> bool:
    """Whether a certificate bears this key's signature."""
    how: tuple[Any, ...] = ()
    if (kind := key_type(public_key)) in ("rsa", "ec"):
        how = (signed.signature_algorithm_parameters, signed.signature_hash_algorithm)[: 2 if kind == "rsa" else 1]
    try:
        public_key.verify(signed.signature, signed.tbs_certificate_bytes, *how)
    except (InvalidSignature, TypeError, UnsupportedAlgorithm):
        return False
    return True


def pem_blocks(text: str, pem_type: str | None) -> list[str]:
    blocks = [block for kind, block in tidy_pem(text) if not pem_type or re.fullmatch(pem_type, kind)]
    if not blocks:
        raise ArgumentError(f"The text holds no PEM block{f' of the type {pem_type}' if pem_type else ''}")
    return blocks
