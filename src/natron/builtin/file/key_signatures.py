"""Detached signatures made with a bare RSA, ECDSA, Ed25519 or Ed448 key."""

from __future__ import annotations

import base64
import contextlib
import mmap
import os
from collections.abc import Iterable
from typing import Any

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, padding, rsa

from natron.errors import CommandError, Missing
from natron.host.files import open_finite

_LARGEST = 1 << 20


def has_signed(public_key: str, path: str, signatures: Iterable[str]) -> bool:
    """Whether any of the files `signatures`, raw or in base64, is this key's. The key is a path or PEM text."""
    key, candidates = _load(public_key), []
    for signature in signatures:
        candidates.append(raw := _read(signature))
        with contextlib.suppress(ValueError):
            candidates.append(base64.b64decode(b"".join(raw.split()), validate=True))
    with open_finite(path) as file, contextlib.ExitStack() as stack:
        is_large = os.fstat(file.fileno()).st_size > _LARGEST
        data = stack.enter_context(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)) if is_large else file.read()
        for scheme in _schemes(key):
            for candidate in candidates:
                with contextlib.suppress(InvalidSignature):
                    key.verify(candidate, data, *scheme)
                    return True
    return False


def _schemes(key: Any) -> list[tuple[Any, ...]]:
    digest = hashes.SHA256()
    if isinstance(key, rsa.RSAPublicKey):
        return [(padding.PSS(padding.MGF1(digest), padding.PSS.AUTO), digest), (padding.PKCS1v15(), digest)]
    if isinstance(key, ec.EllipticCurvePublicKey):
        return [(ec.ECDSA(digest),)]
    if isinstance(key, ed25519.Ed25519PublicKey | ed448.Ed448PublicKey):
        return [()]
    raise CommandError("A signing key must be of the type RSA, ECDSA, Ed25519 or Ed448")


def _load(key: str) -> Any:
    is_text = "-----BEGIN" in key
    if not is_text and not os.path.isfile(key):
        raise Missing(f"The public key {key} is not present")
    data = key.encode() if is_text else _read(key)
    try:
        if b"BEGIN CERTIFICATE" in data:
            return x509.load_pem_x509_certificate(data).public_key()
        return (serialization.load_pem_public_key if b"-----BEGIN" in data else serialization.load_der_public_key)(data)
    except (ValueError, UnsupportedAlgorithm):
        raise CommandError(f"{'The PEM text given as a signer' if is_text else key} is not a public key") from None


def _read(path: str) -> bytes:
    with open_finite(path) as file:
        return file.read(_LARGEST)
