"""Carries a secret to one master through the store, encrypted to a key that lives only in that master's memory."""

from __future__ import annotations

from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_128_GCM)
_PRIVATE_KEY = X25519PrivateKey.generate()
PUBLIC_KEY = _PRIVATE_KEY.public_key().public_bytes_raw()


def seal(data: bytes, public_key: bytes) -> bytes:
    return _SUITE.encrypt(data, X25519PublicKey.from_public_bytes(public_key))


def unseal(sealed: bytes) -> bytes:
    return _SUITE.decrypt(sealed, _PRIVATE_KEY)
