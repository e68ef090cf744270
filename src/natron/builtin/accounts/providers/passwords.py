"""Password hashes, made by the system's own crypt(3), which Python 3.13 no longer wraps."""

from __future__ import annotations

import base64
import os
import threading
from collections.abc import Callable
from functools import cache

from natron.errors import ArgumentError, CommandError

_PREFIXES = {"sha512": "$6$", "sha256": "$5$", "blowfish": "$2b$12$", "md5": "$1$", "crypt": ""}
_CRYPT_LOCK = threading.Lock()  # crypt(3) answers in a static buffer.


@cache
def _system_crypt() -> Callable[[bytes, bytes], bytes | None]:
    import ctypes

    for library in ("libcrypt.so.1", "libcrypt.so.2", "libcrypt.so.5", None):
        try:
            crypt = ctypes.CDLL(library).crypt
        except (OSError, AttributeError):
            continue
        crypt.argtypes, crypt.restype = [ctypes.c_char_p, ctypes.c_char_p], ctypes.c_char_p
        return crypt
    raise CommandError("Cannot hash passwords: this system has no crypt library")


def _crypt(password: str, setting: str) -> str | None:
    if "\0" in password:
        raise ArgumentError("A password cannot hold a NUL character")
    with _CRYPT_LOCK:
        hashed = _system_crypt()(password.encode(), setting.encode())
    return hashed.decode() if hashed and not hashed.startswith(b"*") else None


def hash_password(password: str, salt: str | None = None, algorithm: str = "sha512") -> str:
    if algorithm not in _PREFIXES:
        raise ArgumentError(f"'{algorithm}' is not a password algorithm", hint=f"Use one of {', '.join(_PREFIXES)}")
    salt = salt or base64.b64encode(os.urandom(18), b"./").decode()[:22]
    if hashed := _crypt(password, _PREFIXES[algorithm] + salt):
        return hashed
    raise CommandError(f"This system cannot make a {algorithm} hash with that salt")


def password_matches(password: str, hashed: str) -> bool:
    return bool(hashed) and _crypt(password, hashed) == hashed
