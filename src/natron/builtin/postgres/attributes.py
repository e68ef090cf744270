"""A role's attributes. Its password is hashed here, so that it never reaches the server's log."""

from __future__ import annotations

import base64
import hashlib
import hmac
import os
import re
import stringprep
import unicodedata
from collections.abc import Mapping
from typing import Any

from natron.builtin.postgres.client import literal
from natron.sdk import ArgumentError
from natron.sdk.arguments import as_bool, as_int

_MD5 = re.compile(r"md5[0-9a-f]{32}")
_SCRAM = re.compile(r"SCRAM-SHA-256\$(\d+):([\w+/=]+)\$[\w+/=]+:[\w+/=]+")
_PROHIBITED = ("a1", "c21_c22", "c3", "c4", "c5", "c6", "c7", "c8", "c9")
FLAGS = {
    "createdb": "can create databases",
    "createroles": "can create roles",
    "inherit": "inherits privileges",
    "login": "can login",
    "replication": "replication",
    "superuser": "superuser",
}
"""A role's switches, and their keys in `postgres.user_list`."""


def hashing_method(encrypted: Any) -> str | None:
    """The method that `encrypted` insists on. None leaves it to the server, which never stores plain text."""
    if encrypted in ("md5", "scram-sha-256"):
        return encrypted
    if encrypted in (None, True, False):
        return None
    raise ArgumentError(f"'encrypted' must be md5, scram-sha-256 or True, not {encrypted!r}")


def plain_options(wanted: Mapping[str, Any]) -> list[str]:
    """Every attribute but the password."""
    words = [("" if as_bool(wanted[flag]) else "NO") + flag.upper().rstrip("S") for flag in FLAGS if flag in wanted]
    if "connlimit" in wanted:
        words.append(f"CONNECTION LIMIT {as_int(wanted['connlimit'])}")
    if "valid_until" in wanted:
        words.append(f"VALID UNTIL {literal(wanted['valid_until'] or 'infinity')}")
    return words


def is_verifier(text: str) -> bool:
    return bool(_MD5.fullmatch(text) or _SCRAM.fullmatch(text))


def make_verifier(role: str, password: str, method: str) -> str:
    if is_verifier(password):
        return password
    return _md5(role, password) if method == "md5" else _scram(password, os.urandom(16), 4096)


def verifies(stored: str | None, role: str, password: str, method: str | None) -> bool:
    """Whether `stored` is that password, by `method` or, with None, by either."""
    if not stored or is_verifier(password):
        return stored == password
    if scram := _SCRAM.fullmatch(stored):
        return method != "md5" and stored == _scram(password, base64.b64decode(scram[2]), int(scram[1]))
    return method in (None, "md5") and stored == _md5(role, password)


def _md5(role: str, password: str) -> str:
    return "md5" + hashlib.md5((password + role).encode()).hexdigest()


def _scram(password: str, salt: bytes, iterations: int) -> str:
    salted = hashlib.pbkdf2_hmac("sha256", _prepared(password).encode(), salt, iterations)
    stored = hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest()
    parts = [base64.b64encode(part).decode() for part in (salt, stored, hmac.digest(salted, b"Server Key", "sha256"))]
    return "SCRAM-SHA-256${}:{}${}:{}".format(iterations, *parts)


def _prepared(password: str) -> str:
    """SASLprep (RFC 4013). Like the server, take a password that it forbids as it is."""
    spaced = (" " if stringprep.in_table_c12(char) else char for char in password)
    text = "".join(char for char in spaced if not stringprep.in_table_b1(char))
    if not text or any(getattr(stringprep, f"in_table_{table}")(char) for char in text for table in _PROHIBITED):
        return password
    leftward = [stringprep.in_table_d1(char) for char in text]
    if any(leftward) and (not (leftward[0] and leftward[-1]) or any(map(stringprep.in_table_d2, text))):
        return password
    return unicodedata.normalize("NFKC", text)
