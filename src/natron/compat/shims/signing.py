"""`salt.crypt`, with which an extension's runner checks who is asking.

Callers name Salt's key files. Those names stand for this machine's own key, and for the keys that the master accepts.
"""

from __future__ import annotations

import os

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from natron.compat.dunders import exposed
from natron.compat.exceptions import SaltInvocationError
from natron.compat.scope import current
from natron.compat.shims.text import to_bytes
from natron.sdk.fleet import master_fleet

_PURPOSE = b"natron salt.crypt 1\0"
"""Precedes every message, so that no signature made here is worth anything in a handshake."""
_ALGORITHM = ec.ECDSA(hashes.SHA256())
_OWN_KEYS = {"minion.pem": "minion.pem", "master.pem": "server.pem"}


def sign_message(privkey_path: str, message: str | bytes) -> bytes:
    return _own_key(_in_pki_dir(privkey_path)).sign(_PURPOSE + to_bytes(message), _ALGORITHM)


def verify_signature(pubkey_path: str, message: str | bytes, signature: bytes) -> bool:
    name = _in_pki_dir(pubkey_path)
    key = _own_key("master.pem").public_key() if name == "master.pub" else _accepted_key(name)
    if key is None:
        return False
    try:
        key.verify(signature, _PURPOSE + to_bytes(message), _ALGORITHM)
    except InvalidSignature:
        return False
    return True


def _in_pki_dir(path: str) -> str:
    return os.fspath(path).removeprefix(current().opts.paths.pki + os.sep)


def _own_key(name: str) -> ec.EllipticCurvePrivateKey:
    if name not in _OWN_KEYS:
        raise SaltInvocationError(f"salt.crypt can sign only with minion.pem or master.pem in pki_dir, not {name}")
    with open(os.path.join(current().opts.paths.pki, _OWN_KEYS[name]), "rb") as file:
        key = serialization.load_pem_private_key(file.read(), None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    return key


def _accepted_key(name: str) -> ec.EllipticCurvePublicKey | None:
    folder, _, minion_id = name.partition("/")
    if folder != "minions":
        raise SaltInvocationError(f"salt.crypt can verify only with master.pub or minions/ID in pki_dir, not {name}")
    found = exposed(master_fleet(current()).wheel)("key.print", {"minions": [minion_id]})
    key = serialization.load_pem_public_key(found["minions"][minion_id].encode()) if found else None
    return key if isinstance(key, ec.EllipticCurvePublicKey) else None
