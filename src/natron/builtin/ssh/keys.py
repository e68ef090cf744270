"""OpenSSH's authorized_keys and known_hosts files."""

from __future__ import annotations

import base64
import hashlib
import hmac
import os
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from natron.errors import ArgumentError
from natron.host.assignments import one_line
from natron.host.lines import TextFile

_TYPE = r"(?:ssh|ecdsa|sk|rsa-sha2|webauthn)-[\w@.-]+"
_KEY = r"[A-Za-z0-9+/]+=*"
_QUOTED = r'"(?:\\"|[^"])*+"'  # To sshd, a backslash escapes nothing but a quote.
_AUTHORIZED = re.compile(rf'\s*(?:((?:{_QUOTED}|[^\s"#])++)\s+)??({_TYPE})\s+({_KEY})(?:\s+(.*?))?\s*', re.ASCII)
_KNOWN = re.compile(rf"\s*([^\s#@]\S*)\s+({_TYPE})\s+({_KEY})(?:\s.*)?")
_SHORT_TYPES = {
    "rsa": "ssh-rsa",
    "dsa": "ssh-dss",
    "dss": "ssh-dss",
    "ed25519": "ssh-ed25519",
    "ecdsa": "ecdsa-sha2-nistp256",
}


def _blob(key: str) -> bytes:
    try:
        return base64.b64decode(key + "==")
    except ValueError:
        return b""


def stated_type(key: str) -> str | None:
    """The type that a public key gives for itself; None if it is not a key."""
    blob = _blob(key)
    name = blob[4 : 4 + int.from_bytes(blob[:4], "big")].decode("latin-1")
    return name if re.fullmatch(_TYPE, name) else None


def full_type(enc: str) -> str:
    enc = _SHORT_TYPES.get(enc, enc)
    if not re.fullmatch(_TYPE, enc):
        raise ArgumentError(f"{enc!r} is not a type of SSH key", hint="Use a name such as ssh-ed25519 or ssh-rsa")
    return enc


def fingerprint_of(key: str, hash_type: str | None = None) -> str:
    """A key's hash in Salt's form: pairs of hex digits between colons."""
    try:
        return hashlib.new((hash_type or "sha256").lower(), _blob(key), usedforsecurity=False).digest().hex(":")
    except (ValueError, TypeError):
        raise ArgumentError(f"Invalid fingerprint_hash_type: {hash_type}") from None


def has_fingerprint(key: str, fingerprint: str, hash_type: str | None = None) -> bool:
    """Whether a fingerprint, in Salt's form or as ssh-keygen prints it, is this key's."""
    if fingerprint.startswith("SHA256:"):
        return _blob(fingerprint[7:]) == hashlib.sha256(_blob(key)).digest()
    digits = fingerprint.lower().removeprefix("md5:").replace(":", "")
    return digits == fingerprint_of(key, hash_type or ("md5" if len(digits) == 32 else None)).replace(":", "")


def _split_options(text: str) -> tuple[str, ...]:
    return tuple(re.findall(rf'(?:{_QUOTED}|[^,"])+', text))


class AuthorizedKey(NamedTuple):
    key: str
    enc: str
    comment: str = ""
    options: tuple[str, ...] = ()

    @classmethod
    def parse(cls, line: str) -> AuthorizedKey | None:
        match = _AUTHORIZED.fullmatch(line)
        return cls(match[3], match[2], match[4] or "", _split_options(match[1] or "")) if match else None

    @classmethod
    def given(
        cls, text: str, enc: str = "ssh-rsa", comment: str = "", options: str | Sequence[str] | None = None
    ) -> AuthorizedKey:
        """From a whole line, or a bare key with or without a comment. What the text says wins over the arguments."""
        text = one_line("An SSH key", text.strip())
        key = cls.parse(text)
        if stated_type(text.partition(" ")[0]) or not (key or re.search(rf"(^|\s){_TYPE}(\s|$)", text)):
            key = cls.parse(f"{full_type(enc)} {text}")
        if key is None or "PRIVATE KEY" in text:
            raise ArgumentError("Invalid public ssh key, most likely has spaces or invalid syntax")
        joined = ",".join(map(str, options)) if isinstance(options, list | tuple) else str(options or "")
        comment = one_line("A key's comment", key.comment or comment.strip())
        key = cls(key.key, stated_type(key.key) or key.enc, comment, key.options or _split_options(joined))
        if joined.count('"') % 2 > joined.count('\\"') or cls.parse(one_line("An option", key.line)) != key:
            raise ArgumentError(
                f"sshd cannot read the options {joined}", hint="Put a value with spaces in double quotes"
            )
        return key

    @property
    def line(self) -> str:
        return " ".join(filter(None, [",".join(self.options), self.enc, self.key, self.comment]))


def authorized_keys(data: bytes | None) -> list[AuthorizedKey]:
    return [key for line in TextFile.for_unix(data).lines if (key := AuthorizedKey.parse(line))]


def with_authorized(
    data: bytes | None, wanted: Sequence[AuthorizedKey], drop: Callable[[str], bool] = lambda key: False
) -> bytes:
    """The file with each wanted key once, in its old place if it had one, and without others that `drop` picks."""
    file = TextFile.for_unix(data)
    pending = {key.key: key for key in wanted}
    managed = set(pending)
    lines: list[str] = []
    for line in file.lines:
        old = AuthorizedKey.parse(line)
        if old and old.key in pending:
            new = pending.pop(old.key)
            lines.append(line if new == old else line.changed(new.line))
        elif not old or not (old.key in managed or drop(old.key)):
            lines.append(line)
    return file.render([*lines, *(key.line for key in pending.values())])


class HostKey(NamedTuple):
    hostname: str
    """The line's first field: a list of names, or one hashed name."""
    enc: str
    key: str

    @classmethod
    def parse(cls, line: str) -> HostKey | None:
        """None for anything but a plain entry, so that `@revoked` and `@cert-authority` lines are left alone."""
        match = _KNOWN.fullmatch(line)
        return cls(*match.groups()) if match else None

    def is_for(self, host: str) -> bool:
        if self.hostname.startswith("|1|"):
            return self.hostname == hashed(host, _blob(self.hostname.split("|")[2]))
        return host in self.hostname.lower().split(",")

    def record(self, hash_type: str | None) -> dict[str, str]:
        return {**self._asdict(), "fingerprint": fingerprint_of(self.key, hash_type)}


def host_label(hostname: str, port: int | None) -> str:
    """The name that ssh looks up."""
    if "," in hostname:
        raise ArgumentError(f"{hostname!r} is not one host name", hint="Give several with 'names'")
    return hostname.lower() if port in (None, 22) else f"[{hostname.lower()}]:{port}"


def hashed(host: str, salt: bytes | None = None) -> str:
    salt = os.urandom(20) if salt is None else salt
    digest = hmac.digest(salt, host.encode(), "sha1")
    return f"|1|{base64.b64encode(salt).decode()}|{base64.b64encode(digest).decode()}"


def host_keys(data: bytes | None, host: str) -> list[HostKey]:
    return [key for line in TextFile.for_unix(data).lines if (key := HostKey.parse(line)) and key.is_for(host)]


def with_host_keys(data: bytes | None, host: str, keys: Sequence[HostKey]) -> bytes:
    """The file with these keys in place of the host's others of their types; with none, without the host."""
    file = TextFile.for_unix(data)
    types = {key.enc for key in keys}
    lines: list[str] = []
    for line in file.lines:
        old = HostKey.parse(line)
        if not old or not old.is_for(host) or (types and (stated_type(old.key) or old.enc) not in types):
            lines.append(line)
        elif others := [name for name in old.hostname.split(",") if name.lower() != host and name[:1] != "|"]:
            lines.append(line.changed(line.replace(old.hostname, ",".join(others), 1)))
    return file.render([*lines, *map(" ".join, keys)])
