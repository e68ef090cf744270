"""The ciphers of Salt's protocol: AES-192 with an HMAC for messages, and RSA for keys and signatures."""

from __future__ import annotations

import base64
import hashlib
import hmac
import os
import secrets
from functools import cached_property

import gmpy2
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7

from natron.errors import ArgumentError
from natron.wire import salt_keys

DEFAULT_WRAPPING, DEFAULT_SIGNING = "OAEP-SHA1", "PKCS1v15-SHA1"
WRAPPINGS = {
    name: padding.OAEP(padding.MGF1(digest), digest, None)
    for name, digest in ((DEFAULT_WRAPPING, hashes.SHA1()), ("OAEP-SHA224", hashes.SHA224()))
}
SIGNINGS = {DEFAULT_SIGNING: hashes.SHA1(), "PKCS1v15-SHA224": hashes.SHA224()}
_LABEL = b"pickle::"  # Only a label: what follows is msgpack.
_BLOCK, _AES, _TAG = 16, 24, 32
_KEY_BITS = range(2048, 8193)
_LARGEST_EXPONENT = 1 << 32


class SharedKey:
    """A key that the master and a minion both hold. `text` is the form in which it is handed over."""

    __slots__ = ("proof", "text")

    def __init__(self, text: bytes | None = None) -> None:
        self.text = text or base64.b64encode(os.urandom(_AES + _TAG))
        self.proof: bytes | None = None
        """The master's signature of it, once one has been needed."""

    def seal(self, packed: bytes, nonce: bytes = b"") -> bytes:
        key, iv = base64.b64decode(self.text), os.urandom(_BLOCK)
        padder = PKCS7(8 * _BLOCK).padder()
        padded = padder.update(_LABEL + nonce + packed) + padder.finalize()
        body = iv + Cipher(algorithms.AES(key[:_AES]), modes.CBC(iv)).encryptor().update(padded)
        return body + hmac.digest(key[_AES:], body, "sha256")

    def open(self, sealed: bytes) -> memoryview | None:
        """None unless this key sealed it. Nothing is decrypted until that is known."""
        key, body = base64.b64decode(self.text), memoryview(sealed)[:-_TAG]
        if not hmac.compare_digest(hmac.digest(key[_AES:], body, "sha256"), sealed[-_TAG:]):
            return None
        if len(body) < 2 * _BLOCK or len(body) % _BLOCK:
            return None
        plain = Cipher(algorithms.AES(key[:_AES]), modes.CBC(body[:_BLOCK])).decryptor().update(body[_BLOCK:])
        return memoryview(plain)[len(_LABEL) : -plain[-1]] if plain.startswith(_LABEL) else None


class PublicKey:
    def __init__(self, pem: str) -> None:
        key = salt_keys.public_key(pem.encode(errors="replace"))
        if not key or key.key_size not in _KEY_BITS or key.public_numbers().e > _LARGEST_EXPONENT:
            raise ArgumentError("A Salt minion's key must be an RSA public key of 2048 to 8192 bits, in PEM form")
        self._key = key

    @property
    def pem(self) -> str:
        return salt_keys.as_pem(self._key)

    def wrap(self, secret: bytes, wrapping: str) -> bytes:
        return self._key.encrypt(secret, WRAPPINGS[wrapping])

    def has_signed_bare(self, message: bytes, signature: bytes) -> bool:
        numbers, size = self._key.public_numbers(), (self._key.key_size + 7) // 8
        if len(signature) != size:
            return False
        found = int(gmpy2.powmod(int.from_bytes(signature), numbers.e, numbers.n))
        return _x931_block(message, size) in (found, numbers.n - found)


class PrivateKey:
    """Each method takes a millisecond or more, so a master calls them off its event loop."""

    def __init__(self, key: rsa.RSAPrivateKey) -> None:
        self._key = key
        self.public_pem = salt_keys.as_pem(key.public_key())

    @cached_property
    def _numbers(self) -> rsa.RSAPrivateNumbers:
        return self._key.private_numbers()

    def sign(self, message: bytes, signing: str) -> bytes:
        return self._key.sign(message, padding.PKCS1v15(), SIGNINGS[signing])

    def vouch(self, statement: bytes) -> bytes:
        return salt_keys.vouch(self._key, statement)

    def unwrap(self, wrapped: bytes, wrapping: str) -> bytes | None:
        try:
            return self._key.decrypt(wrapped, WRAPPINGS[wrapping])
        except ValueError:
            return None

    def prove(self, key: SharedKey) -> bytes:
        """What shows a minion that a publication key is this master's."""
        key.proof = key.proof or self.sign_bare(hashlib.sha256(key.text).hexdigest().encode())
        return key.proof

    def sign_bare(self, message: bytes) -> bytes:
        """ANSI X9.31 with no hash, which `cryptography` lacks. It is blinded, and checked before it is given out."""
        key, size = self._numbers, (self._key.key_size + 7) // 8
        n, e = key.public_numbers.n, key.public_numbers.e
        block, blind = _x931_block(message, size), secrets.randbelow(n - 2) + 2
        blinded = block * gmpy2.powmod(blind, e, n) % n
        by_p = gmpy2.powmod_sec(blinded % key.p, key.dmp1, key.p)
        by_q = gmpy2.powmod_sec(blinded % key.q, key.dmq1, key.q)
        signature = int((by_q + key.iqmp * (by_p - by_q) % key.p * key.q) * gmpy2.invert(blind, n) % n)
        if gmpy2.powmod(signature, e, n) != block:
            raise ArithmeticError("An RSA signature came out wrong")
        return min(signature, n - signature).to_bytes(size)


def new_private_key(bits: int, password: str | None = None) -> bytes:
    lock = serialization.BestAvailableEncryption(password.encode()) if password else serialization.NoEncryption()
    key = rsa.generate_private_key(65537, bits)
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, lock)


def fingerprint(pem: str) -> str:
    """As a minion's `key.finger` gives it, and as `master_finger` takes it: of the PEM's text, not of the key."""
    inner = pem.strip().splitlines(keepends=True)[1:-1]
    return hashlib.sha256("".join(inner).encode()).digest().hex(":")


def _x931_block(message: bytes, size: int) -> int:
    return int.from_bytes(b"\x6b" + (b"\xba" + message + b"\xcc").rjust(size - 1, b"\xbb"))
