"""Encrypts the secrets that must wait on disk, such as the arguments of a job that has yet to be delivered."""

from __future__ import annotations

import contextlib
import os
from typing import Any

from natron.data.secrets import Secrets, secrets_between
from natron.errors import CommandError

KEY_SIZE = 32
_FORMAT = b"\x01"
_NONCE = 12
OVERHEAD = len(_FORMAT) + _NONCE + 16
"""How much longer sealed bytes are."""
_LEAD = "natron-sealed:"


class Sealer:
    """AES-GCM. Its key is given, or is in the file `sealing.key` of a folder, where the first use makes it."""

    def __init__(self, folder: str, key: bytes | None = None) -> None:
        self._path = os.path.join(folder, "sealing.key")
        self.key = key

    def seal(self, data: bytes) -> bytes:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        self.key, nonce = self.key or self._read_key() or self._new_key(), os.urandom(_NONCE)
        return _FORMAT + nonce + AESGCM(self.key).encrypt(nonce, data, None)

    def unseal(self, sealed: bytes) -> bytes:
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        self.key = self.key or self._read_key()
        with contextlib.suppress(InvalidTag, ValueError):
            if self.key and sealed.startswith(_FORMAT):
                return AESGCM(self.key).decrypt(sealed[1 : 1 + _NONCE], sealed[1 + _NONCE :], None)
        raise CommandError(f"Its secrets cannot be read: they are damaged, or were sealed with another {self._path}")

    def seal_values(self, real: Any, masked: Any) -> Any:
        """Plain data in which each value that differs from the one in `masked` is a sealed text."""
        if real == masked:
            return real
        if isinstance(real, dict) and isinstance(masked, dict) and real.keys() == masked.keys():
            return {key: self.seal_values(value, masked[key]) for key, value in real.items()}
        if isinstance(real, list | tuple) and isinstance(masked, list):
            return [self.seal_values(*pair) for pair in zip(real, masked, strict=True)]
        import base64
        import importlib.util
        import json

        if not importlib.util.find_spec("cryptography"):  # A host that is reached over SSH has only its private folder.
            return real
        return _LEAD + base64.b64encode(self.seal(json.dumps([real, masked], default=str).encode())).decode()

    def unseal_values(self, data: Any, found: Secrets | None = None) -> Any:
        """The reverse of `seal_values`. The secrets in it are added to `found`."""
        if isinstance(data, dict):
            return {key: self.unseal_values(value, found) for key, value in data.items()}
        if isinstance(data, list):
            return [self.unseal_values(value, found) for value in data]
        if not (isinstance(data, str) and data.startswith(_LEAD)):
            return data
        import base64
        import json

        try:
            sealed = base64.b64decode(data.removeprefix(_LEAD))
        except ValueError:
            sealed = b""
        real, masked = json.loads(self.unseal(sealed))
        if found is not None:
            found.add(*secrets_between(real, masked))
        return real

    def _read_key(self) -> bytes | None:
        with contextlib.suppress(FileNotFoundError), open(self._path, "rb") as file:
            if len(key := file.read()) != KEY_SIZE or not any(key):  # A power cut can leave only zeros.
                hint = "Restore it, or remove it and give up the jobs, plans and schedules that wait with secrets"
                raise CommandError(f"{self._path} is damaged", hint=hint)
            return key
        return None

    def _new_key(self) -> bytes:
        """Of two processes that make one at once, the first wins."""
        import tempfile

        os.makedirs(folder := os.path.dirname(self._path), 0o700, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, buffering=0) as file:
            file.write(os.urandom(KEY_SIZE))
            os.fsync(file.fileno())
            with contextlib.suppress(FileExistsError):
                os.link(file.name, self._path)
        return self._read_key() or self._new_key()
