"""The fleet's certificate authority: kept in the store, it signs masters' and minions' certificates."""

from __future__ import annotations

import asyncio
import contextlib
import hashlib
import logging
import os
import ssl
from typing import Any

from natron.config import Config
from natron.data.replacing import replacing
from natron.errors import ConfigError
from natron.store import authorities as stored
from natron.store.authorities import AuthorityRow
from natron.store.database import Store
from natron.wire.child import in_child, made_in_child
from natron.wire.tls import fingerprint, server_context

log = logging.getLogger(__name__)

MAX_LINKS = 20
"""A minion may sleep through this many rotations and still trust the master."""
_MAKER = "natron.wire.certificates"


class Authority:
    certificate: str
    fingerprint: str
    tls: ssl.SSLContext

    def __init__(self, opts: Config, store: Store) -> None:
        self.certificate_days: float = opts.certificate_days or 365
        self._path = os.path.join(opts.paths.ensure(opts.paths.pki), "server.pem")
        self._store = store
        self._current: AuthorityRow
        self._loading, self._catching_up = asyncio.Lock(), asyncio.Lock()
        self._unsigned: dict[tuple[str, str], asyncio.Future[Any]] = {}
        self._signer: asyncio.Task[None] | None = None

    async def load(self) -> None:
        """Take up the store's newest authority. The first master to start makes it."""
        async with self._loading:
            while not (rows := await self._store.read(stored.newest_first)):
                if os.path.exists(self._path):
                    raise ConfigError(
                        f"The store {self._store.name} is empty, though this master has served before. "
                        "A new authority would shut out every minion",
                        hint="Put the store back, or run natron store restore with a backup. "
                        f"To start a new fleet, delete {self._path}",
                    )
                log.info("The store %s has no authority, so this master makes one", self._store.name)
                key, certificate = await made_in_child(f"{_MAKER}:new_authority")
                await self._store.change(stored.add, AuthorityRow(1, key, certificate, ""))
            self.tls = await self._server_context(rows[0], "".join(row.link for row in rows[:MAX_LINKS]))
            self._current, self.certificate = rows[0], rows[0].certificate
            self.fingerprint = fingerprint(self.certificate)

    async def catch_up_with(self, number: int) -> None:
        """Take up an authority that is stored, and that this master may have yet to load."""
        async with self._catching_up:
            if self._current.number < number:
                await self.load()

    async def rotate(self) -> None:
        """Store a successor. The present authority vouches for it, and its own private key is then erased."""
        number, key, certificate, _ = self._current
        successor = await made_in_child(f"{_MAKER}:successor", key, certificate)
        await self._store.change(stored.add, AuthorityRow(number + 1, *successor))

    async def _server_context(self, authority: AuthorityRow, links: str) -> ssl.SSLContext:
        """`server.pem` holds this master's key and chain. It is made again if lost, damaged or out of date."""
        path, heading = self._path, f"Issued by {fingerprint(authority.certificate)}\n"
        with contextlib.suppress(OSError), open(path, encoding="ascii", errors="replace") as file:
            issuer, seal, chain = file.readline(), file.readline(), file.read()
            if (issuer, seal) == (heading, _seal(chain)):
                return server_context(path, path, authority.certificate)
            is_outdated = issuer.startswith("Issued by ") and (seal == _seal(chain) or seal.startswith("-----BEGIN"))
            if not is_outdated:
                log.warning("%s is damaged, and is made again", path)
        chain = await made_in_child(f"{_MAKER}:master_pair", authority.private_key, authority.certificate) + links
        with replacing(path, durable=True) as new:
            new.write((heading + _seal(chain) + chain).encode())
        return server_context(path, path, authority.certificate)

    async def sign(self, minion_id: str, public_key: str) -> tuple[str, int]:
        """A minion's certificate, and its authority's number. One child at a time signs all that have queued up."""
        request = (minion_id, public_key)
        if request not in self._unsigned:
            self._unsigned[request] = asyncio.get_running_loop().create_future()
            self._signer = self._signer or asyncio.ensure_future(self._sign_queued())
        answer, number = await asyncio.shield(self._unsigned[request])
        if isinstance(answer, Exception):
            raise answer
        return answer, number

    async def _sign_queued(self) -> None:
        while requests := list(self._unsigned):
            signer = self._current
            calls = [(signer.private_key, signer.certificate, *request, self.certificate_days) for request in requests]
            try:
                answers = await asyncio.to_thread(in_child, f"{_MAKER}:minion_certificate", calls)
            except Exception as error:
                answers = [error] * len(calls)
            for request, answer in zip(requests, answers, strict=True):
                self._unsigned.pop(request).set_result((answer, signer.number))
        self._signer = None


def _seal(chain: str) -> str:
    return f"SHA-256 {hashlib.sha256(chain.encode()).hexdigest()}\n"
