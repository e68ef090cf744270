"""The part of `salt.utils.x509` that reads certificates and keys, in PEM or DER."""

from __future__ import annotations

import base64
import binascii
import contextlib
import os
from typing import Any

from cryptography import x509 as cx509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509 import NameOID

from natron.compat.exceptions import SaltInvocationError
from natron.compat.shims.text import to_bytes

__all__ = ["InvalidSignature", "cx509"]

NAME_ATTRS_OID = {
    "C": NameOID.COUNTRY_NAME,
    "ST": NameOID.STATE_OR_PROVINCE_NAME,
    "L": NameOID.LOCALITY_NAME,
    "STREET": NameOID.STREET_ADDRESS,
    "O": NameOID.ORGANIZATION_NAME,
    "OU": NameOID.ORGANIZATIONAL_UNIT_NAME,
    "CN": NameOID.COMMON_NAME,
    "MAIL": NameOID.EMAIL_ADDRESS,
    "SN": NameOID.SURNAME,
    "GN": NameOID.GIVEN_NAME,
    "UID": NameOID.USER_ID,
    "SERIALNUMBER": NameOID.SERIAL_NUMBER,
}
_PEM = b"-----BEGIN "


def _content(given: str | bytes) -> bytes:
    """That of a file, or of the value itself, which may be in base64."""
    data = to_bytes(given)
    if b"\0" not in data and os.path.isfile(data):
        with open(data, "rb") as file:
            return file.read()
    with contextlib.suppress(binascii.Error):
        return base64.b64decode(data, validate=True)
    return data


def load_cert(cert: Any, passphrase: Any = None, load_chain: bool = False, get_encoding: bool = False) -> Any:
    if isinstance(cert, cx509.Certificate):
        return cert
    is_pem = _PEM in (data := _content(cert))
    try:
        first, *chain = cx509.load_pem_x509_certificates(data) if is_pem else [cx509.load_der_x509_certificate(data)]
    except ValueError as error:
        # The Vault extension takes its own wording for this as leave to replace the file, which may be a valid bundle.
        raise SaltInvocationError(f"This is not a certificate in PEM or DER: {error}") from None
    if get_encoding:
        return first, "pem" if is_pem else "der", chain if is_pem else None, None
    return (first, chain) if load_chain else first


def load_privkey(pk: Any, passphrase: Any = None, get_encoding: bool = False) -> Any:
    if hasattr(pk, "private_bytes"):
        return pk
    is_pem = _PEM in (data := _content(pk))
    load = serialization.load_pem_private_key if is_pem else serialization.load_der_private_key
    try:
        key = load(data, None if passphrase is None else to_bytes(passphrase))
    except (ValueError, TypeError) as error:
        raise SaltInvocationError(f"Cannot load the private key: {error}") from None
    return (key, "pem" if is_pem else "der", None) if get_encoding else key


def is_pair(pubkey: Any, privkey: Any) -> bool:
    return privkey.public_key() == pubkey


def verify_signature(cert: cx509.Certificate, pubkey: Any) -> bool:
    how = (
        [cert.signature_algorithm_parameters]
        if isinstance(pubkey, rsa.RSAPublicKey | ec.EllipticCurvePublicKey)
        else []
    )
    digest = [cert.signature_hash_algorithm] if isinstance(pubkey, rsa.RSAPublicKey) else []
    try:
        pubkey.verify(cert.signature, cert.tbs_certificate_bytes, *how, *digest)
    except (InvalidSignature, TypeError, UnsupportedAlgorithm):
        return False
    return True
