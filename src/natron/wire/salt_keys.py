"""Salt's RSA keys as PEM, and the signatures with which they vouch for native ones."""

from __future__ import annotations

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

_PSS = padding.PSS(padding.MGF1(hashes.SHA256()), padding.PSS.DIGEST_LENGTH)
"""Salt never signs with this, so that none of its signatures can pass for one of these."""


def private_key(pem: bytes, password: str | None = None) -> rsa.RSAPrivateKey | None:
    """None if it is no RSA key, or the password is not the right one."""
    try:
        key = serialization.load_pem_private_key(pem, password.encode() if password and b"ENCRYPTED" in pem else None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None
    return key if isinstance(key, rsa.RSAPrivateKey) else None


def public_key(pem: bytes) -> rsa.RSAPublicKey | None:
    try:
        key = serialization.load_pem_public_key(pem)
    except (ValueError, UnsupportedAlgorithm):
        return None
    return key if isinstance(key, rsa.RSAPublicKey) else None


def as_pem(key: rsa.RSAPublicKey) -> str:
    return key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo).decode()


def vouch(key: rsa.RSAPrivateKey, statement: bytes) -> bytes:
    return key.sign(statement, _PSS, hashes.SHA256())


def has_vouched(key: rsa.RSAPublicKey, statement: bytes, signature: bytes) -> bool:
    try:
        key.verify(signature, statement, _PSS, hashes.SHA256())
    except InvalidSignature:
        return False
    return True
