"""Answers `_auth`. A sign-in proves nothing, since anyone can send a public key, so it only hands over wrapped keys."""

from __future__ import annotations

import logging
import time
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any

import msgspec

from natron.errors import ArgumentError, LimitError, LinkError, RefusedError
from natron.master.core import Master
from natron.master.keys import check_id
from natron.master.ops.adoption import is_retired
from natron.master.salt_gateway import codec
from natron.master.salt_gateway.crypto import (
    DEFAULT_SIGNING,
    DEFAULT_WRAPPING,
    SIGNINGS,
    WRAPPINGS,
    PublicKey,
    SharedKey,
    fingerprint,
)
from natron.master.salt_gateway.identity import Identity
from natron.master.salt_gateway.links import Links
from natron.master.salt_gateway.sessions import PROVING_VERSION, Sessions
from natron.store.minions import KeyRow

log = logging.getLogger(__name__)

MAX_SIGN_IN = 16 << 10
PER_SECOND = 200
"""Sign-ins from one address. A minion that gets no answer asks again after five seconds."""
MAX_BACKLOG = 1000
BAD_LOAD = "bad load"


class _SignIn(msgspec.Struct):
    cmd: bytes
    id: bytes
    pub: bytes
    nonce: Annotated[bytes, msgspec.Meta(max_length=64)] = b""
    token: bytes | None = None
    enc_algo: bytes = DEFAULT_WRAPPING.encode()
    sig_algo: bytes = DEFAULT_SIGNING.encode()


def salt_key(minion_id: str, pem: str, status: str) -> KeyRow:
    """Check a Salt minion's id and key. Salt names files after ids, so they must be fit for that."""
    check_id(minion_id)
    if "\\" in minion_id or minion_id in (".", ".."):
        raise ArgumentError(f"'{minion_id}' cannot be the id of a Salt minion")
    pem = PublicKey(pem).pem
    return KeyRow(minion_id, status == "denied", status, fingerprint(pem), pem)


class SignIns:
    def __init__(self, master: Master, identity: Identity, sessions: Sessions, links: Links) -> None:
        self._master, self._identity, self._sessions, self._links = master, identity, sessions, links
        self._second = 0
        self._counts: Counter[str] = Counter()
        self._warned: set[str] = set()

    async def answer(self, load: Any, version: int, size: int, address: str) -> Any:
        if not isinstance(load, dict) or load.get("cmd") != b"_auth":
            raise RefusedError("Only a sign-in may come in the clear")
        if size > MAX_SIGN_IN:
            raise LimitError(f"A sign-in of {size} bytes is over the limit of {MAX_SIGN_IN}")
        self._count(address)
        asked = codec.read_as(_SignIn, load)
        wrapping, signing = codec.text(asked.enc_algo), codec.text(asked.sig_algo)
        if wrapping not in WRAPPINGS or signing not in SIGNINGS:
            return {"enc": "clear", "load": {"ret": "bad enc algo" if wrapping not in WRAPPINGS else "bad sig algo"}}
        try:
            offered = salt_key(codec.text(asked.id), codec.text(asked.pub), "pending")
        except ArgumentError as error:
            log.warning("Refused a Salt minion at %s: %s", address, error)
            return await self._signed(asked, lambda: {"ret": False})
        if not self._sessions.allows(offered.minion_id, version):
            return self._refuse_version(offered, version, address)
        key = await self._offer(offered)
        if key is None or key.status != "accepted":
            return await self._signed(asked, lambda: {"ret": "full" if key is None else key.status == "pending"})
        session = self._sessions.of(key)
        is_proving = version >= PROVING_VERSION
        has_own_key = is_proving and self._links.has_own_key(key.minion_id, address)
        publications = session.publications if has_own_key else self._sessions.common
        requests = session.key if is_proving else None
        return await self._signed(asked, lambda: self._welcome(asked, key, publications, requests))

    async def _offer(self, offered: KeyRow) -> KeyRow | None:
        """The key as it stands, or None if there is no room for its minion."""
        master, minion_id = self._master, offered.minion_id
        limit, links = master.opts.max_minions, master.presence.links
        if limit and minion_id not in links and len(links) >= limit:
            return None
        await master.feed.catch_up()
        if is_retired(master, offered):
            return offered
        try:
            key = await master.keys.offer(offered)
        except LimitError as error:
            log.warning("Turned the Salt minion %s away: %s", minion_id, error)
            return None
        now = master.keys.own.get(minion_id)
        return now if now and now.fingerprint == key.fingerprint else key if key.denied else offered

    def _refuse_version(self, offered: KeyRow, version: int, address: str) -> str:
        minion_id, known = offered.minion_id, self._master.keys.own.get(offered.minion_id)
        if known and known.fingerprint == offered.fingerprint:
            self._sessions.note_version(minion_id, version, is_proved=False)
        if minion_id not in self._warned and len(self._warned) < 20_000:
            self._warned.add(minion_id)
            log.warning(
                "Refused %s at %s, since version %s of Salt's protocol cannot prove who sent a request. "
                "Upgrade it to Salt 3006.12, 3007.4 or later, or see minimum_auth_version",
                *(minion_id, address, version),
            )
        return BAD_LOAD

    def _welcome(
        self, asked: _SignIn, key: KeyRow, publications: SharedKey, requests: SharedKey | None
    ) -> dict[str, Any]:
        own, theirs, wrapping = self._identity.key, PublicKey(key.public_key), codec.text(asked.enc_algo)
        fields = self._identity.introduction(codec.text(asked.sig_algo))
        fields |= {"enc": "pub", "publish_port": self._master.opts.publish_port, "sig": own.prove(publications)}
        fields["aes"] = theirs.wrap(publications.text, wrapping)
        if requests:
            fields["session"] = theirs.wrap(requests.text, wrapping)
        if asked.token:  # One that does not unwrap is answered with noise, so that the reply tells an onlooker nothing.
            token = own.unwrap(asked.token, wrapping)
            fields["token"] = theirs.wrap(token if token and len(token) <= 128 else SharedKey().text, wrapping)
        return fields

    async def _signed(self, asked: _SignIn, fields: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        def reply() -> dict[str, Any]:
            load = codec.pack(fields() | {"nonce": asked.nonce})
            return {"enc": "clear", "load": load, "sig": self._identity.key.sign(load, codec.text(asked.sig_algo))}

        return await self._identity.work(reply)

    def _count(self, address: str) -> None:
        if (second := int(time.monotonic())) != self._second:
            self._second, self._counts = second, Counter()
        self._counts[address] += 1
        if self._counts[address] > PER_SECOND or self._identity.backlog > MAX_BACKLOG:
            raise LinkError("Too many sign-ins are coming at once")
