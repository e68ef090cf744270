"""The master's certificate authority: its files, and the signing of minions' certificates."""

from __future__ import annotations

import asyncio
import os
import ssl
import tempfile
from typing import Any

from natron.config import Config
from natron.errors import ConfigError
from natron.wire.child import in_child
from natron.wire.tls import fingerprint, server_context

_KEY_END = "-----END PRIVATE KEY-----\n"


def _write_private(path: str, text: str) -> None:
    handle, temporary = tempfile.mkstemp(dir=os.path.dirname(path))
    with open(handle, "w") as file:
        file.write(text)
        file.flush()
        os.fsync(handle)
    os.replace(temporary, path)


class Authority:
    """`authority.pem` and `server.pem` each hold a private key, then its certificate. Both are made on first use."""

    def __init__(self, opts: Config) -> None:
        folder = opts.paths.ensure(opts.paths.pki)
        own_file, self._server_file = os.path.join(folder, "authority.pem"), os.path.join(folder, "server.pem")
        if not os.path.exists(own_file) or not os.path.exists(self._server_file):
            existing = self._read(own_file) if os.path.exists(own_file) else ()
            [(authority, server)] = in_child("natron.wire.certificates:master_files", [existing])
            _write_private(self._server_file, server)
            if not existing:
                _write_private(own_file, authority)
        self._key, self.certificates = self._read(own_file)
        self.fingerprint = fingerprint(self.certificates)
        self.certificate_days: float = opts.get("certificate_days") or 365
        self._unsigned: dict[tuple[str, str], asyncio.Future[Any]] = {}
        self._signer: asyncio.Task[None] | None = None

    @staticmethod
    def _read(path: str) -> tuple[str, str]:
        with open(path) as file:
            key, end, certificates = file.read().partition(_KEY_END)
        if "-----BEGIN CERTIFICATE-----" not in certificates:
            raise ConfigError(f"{path} does not hold a private key and a certificate", hint="Restore it from a backup")
        return key + end, certificates

    def tls_context(self) -> ssl.SSLContext:
        try:
            return server_context(self._server_file, self._server_file, self.certificates)
        except ssl.SSLError as error:
            raise ConfigError(f"Cannot use {self._server_file}: {error}", hint="Delete it to get a new one") from None

    async def sign(self, minion_id: str, public_key: str) -> str:
        """A minion's certificate. One child at a time signs all that have queued up."""
        request = (minion_id, public_key)
        if request not in self._unsigned:
            self._unsigned[request] = asyncio.get_running_loop().create_future()
            self._signer = self._signer or asyncio.ensure_future(self._sign_queued())
        answer = await asyncio.shield(self._unsigned[request])
        if isinstance(answer, Exception):
            raise answer
        return answer

    async def _sign_queued(self) -> None:
        while requests := list(self._unsigned):
            calls = [(self._key, self.certificates, *request, self.certificate_days) for request in requests]
            try:
                answers = await asyncio.to_thread(in_child, "natron.wire.certificates:minion_certificate", calls)
            except Exception as error:
                answers = [error] * len(calls)
            for request, answer in zip(requests, answers, strict=True):
                self._unsigned.pop(request).set_result(answer)
        self._signer = None
