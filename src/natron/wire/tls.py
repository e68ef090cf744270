"""Mutual TLS 1.3, and the identity that a certificate carries."""

from __future__ import annotations

import base64
import hashlib
import ssl
import time
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

MASTER_NAME = "natron-master"
"""The name in every master's certificate. Minions trust the authority, so addresses may change freely."""
_ID_PREFIX, _KEY_PREFIX = "natron:minion:", "natron:key:"
_SLICE = 4096
_NO_CHECK_TIME = 0x200000  # OpenSSL's X509_V_FLAG_NO_CHECK_TIME


class Identity(NamedTuple):
    """Whom the authority issued a certificate to."""

    minion_id: str
    fingerprint: str

    def uris(self) -> list[str]:
        return [_ID_PREFIX + quote(self.minion_id, safe=""), _KEY_PREFIX + self.fingerprint]

    @classmethod
    def of(cls, certificate: dict[str, Any] | None) -> Identity | None:
        """Read a verified peer certificate, as `getpeercert` gives it. One that has expired names nobody."""
        if not certificate or ssl.cert_time_to_seconds(certificate["notAfter"]) < time.time():
            return None
        uris = [value for kind, value in certificate.get("subjectAltName", ()) if kind == "URI"]
        if len(uris) != 2 or not uris[0].startswith(_ID_PREFIX) or not uris[1].startswith(_KEY_PREFIX):
            return None
        return cls(unquote(uris[0].removeprefix(_ID_PREFIX)), uris[1].removeprefix(_KEY_PREFIX))


def fingerprint(pem: str) -> str:
    """The SHA-256 of a PEM public key or certificate, in colon-separated pairs. ValueError if it is not PEM."""
    body = "".join(line for line in pem.split("-----END")[0].splitlines() if not line.startswith("-----"))
    if not (der := base64.b64decode(body, validate=True)):
        raise ValueError("empty PEM")
    return hashlib.sha256(der).digest().hex(":")


def _context(protocol: ssl._SSLMethod) -> ssl.SSLContext:
    context = ssl.SSLContext(protocol)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    # A wrong clock at either end must not cut a minion off. `Identity.of` sees to the one date that matters.
    context.verify_flags |= _NO_CHECK_TIME
    if ssl.OPENSSL_VERSION_INFO < (3, 5):  # From then on, the default is post-quantum.
        context.set_ecdh_curve("prime256v1")  # As strong as the keys. A system's default can cost several times more.
    return context


def server_context(certificate_file: str, key_file: str, authorities: str) -> ssl.SSLContext:
    """A client may come with no certificate, in order to enrol."""
    context = _context(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate_file, key_file)
    context.load_verify_locations(cadata=authorities)
    context.verify_mode = ssl.CERT_OPTIONAL
    context.num_tickets = 0
    return context


def client_context(
    authorities: str | None, certificate_file: str | None = None, key_file: str | None = None
) -> ssl.SSLContext:
    """With no `authorities` the master is not verified: use that only to ask for its authority."""
    context = _context(ssl.PROTOCOL_TLS_CLIENT)
    if authorities is None:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    else:
        context.load_verify_locations(cadata=authorities)
    if certificate_file:
        context.load_cert_chain(certificate_file, key_file)
    return context


class TlsSession:
    """TLS over any transport.

    OpenSSL's memory buffers never shrink, so bytes pass in small slices. That holds a link to about 40 KiB,
    where asyncio's own TLS keeps over 500.
    """

    __slots__ = ("_incoming", "_outgoing", "_ssl", "established")

    def __init__(self, context: ssl.SSLContext) -> None:
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        server = context.protocol == ssl.PROTOCOL_TLS_SERVER
        self._ssl = context.wrap_bio(self._incoming, self._outgoing, server, None if server else MASTER_NAME)
        self.established = False

    def identity(self) -> Identity | None:
        return Identity.of(self._ssl.getpeercert())

    def peer_is_verified(self) -> bool:
        return self.established and self._ssl.context.verify_mode == ssl.CERT_REQUIRED

    def shake_hands(self) -> None:
        try:
            self._ssl.do_handshake()
        except ssl.SSLWantReadError:
            return
        self.established = True

    def decrypt(self, data: bytes) -> Iterator[bytes]:
        view = memoryview(data)
        for start in range(0, len(view), _SLICE):
            self._incoming.write(view[start : start + _SLICE])
            if not self.established:
                self.shake_hands()
            while self.established and (self._incoming.pending or self._ssl.pending()):
                try:
                    plain = self._ssl.read(16384)
                except ssl.SSLWantReadError:
                    break
                if not plain:
                    return
                yield plain

    def encrypt(self, data: bytes) -> bytes:
        view, records = memoryview(data), []
        for start in range(0, len(view), _SLICE):
            self._ssl.write(view[start : start + _SLICE])
            records.append(self._outgoing.read())
        return b"".join(records)

    def take_output(self) -> bytes:
        """Handshake messages and alerts that wait to be sent."""
        return self._outgoing.read()
