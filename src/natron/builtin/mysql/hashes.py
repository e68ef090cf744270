"""Whether a password is the one behind a hash of MySQL's or MariaDB's, by authentication plugin."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Callable

from natron.builtin.mysql.client import native_hash

_ALPHABET = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
_CURVE_PRIME = 2**255 - 19


def _sha256(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(parts)).digest()


def _stretched(block: bytes, size: int) -> bytes:
    return (block * (size // len(block) + 1))[:size]


def _sha256_crypt(password: bytes, salt: bytes, rounds: int) -> bytes:
    """The digest of SHA-crypt. crypt(3) cannot give it, since it cuts MySQL's 20 bytes of salt to 16."""
    size, other = len(password), _sha256(password, salt, password)
    by_bit = (other if size >> bit & 1 else password for bit in range(size.bit_length()))
    digest = _sha256(password, salt, _stretched(other, size), *by_bit)
    key, spice = _stretched(_sha256(password * size), size), _stretched(_sha256(salt * (16 + digest[0])), len(salt))
    for turn in range(rounds):
        first, last = (key, digest) if turn % 2 else (digest, key)
        digest = _sha256(first, spice * bool(turn % 3), key * bool(turn % 7), last)
    groups = [[digest[(21 * group + 10 * place) % 30] for place in range(3)] for group in range(10)]
    words = [int.from_bytes(bytes(group)) for group in (*groups, digest[:29:-1])]
    return bytes(_ALPHABET[word >> shift & 63] for word in words for shift in (0, 6, 12, 18))[:43]


def _caching_sha2(password: bytes, stored: bytes) -> bool:
    found = re.fullmatch(rb"\$A\$([0-9A-F]{3})\$(.{20})(.{43})", stored, re.DOTALL)
    return bool(found and _sha256_crypt(password, found[2], 1000 * int(found[1], 16)) == found[3])


def _plain_sha256(password: bytes, stored: bytes) -> bool:
    found = re.fullmatch(rb"\$5\$(.{20})\$(.{43})", stored, re.DOTALL)
    return bool(found and _sha256_crypt(password, found[1], 5000) == found[2])


def _unpadded(text: bytes) -> bytes:
    return base64.b64decode(text + b"==")


def _ed25519(password: bytes, stored: bytes) -> bool:
    """The seed is the password, whose length no Ed25519 library takes. X25519 gives the same point in another form."""
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

    if not re.fullmatch(rb"[\w+/]{43}", stored):
        return False
    point = X25519PrivateKey.from_private_bytes(hashlib.sha512(password).digest()[:32]).public_key()
    u, y = int.from_bytes(point.public_bytes_raw(), "little"), int.from_bytes(_unpadded(stored), "little") % 2**255
    return (u * (1 - y) - (1 + y)) % _CURVE_PRIME == 0


def _parsec(password: bytes, stored: bytes) -> bool:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    if not (found := re.fullmatch(rb"P(\d):([\w+/]{24}):([\w+/]{43})=?", stored)):
        return False
    seed = hashlib.pbkdf2_hmac("sha512", password, _unpadded(found[2]), 1024 << int(found[1]), 32)
    return Ed25519PrivateKey.from_private_bytes(seed).public_key().public_bytes_raw() == _unpadded(found[3])


CHECKS: dict[str, Callable[[bytes, bytes], bool]] = {
    "mysql_native_password": lambda password, stored: stored.upper() == native_hash(password.decode()).encode(),
    "caching_sha2_password": _caching_sha2,
    "sha256_password": _plain_sha256,
    "ed25519": _ed25519,
    "parsec": _parsec,
}
