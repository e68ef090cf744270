"""Decides who each connection is, holds it to its limits, and hands its requests to the table of operations."""

from __future__ import annotations

import contextlib
import grp
import inspect
import logging
import os
import pwd
import socket
import time
from collections import Counter
from collections.abc import AsyncGenerator
from typing import Any, cast

import msgspec

from natron.errors import ArgumentError, LimitError, LinkError, NatronError, RefusedError
from natron.master.admission import Admission, Inbound
from natron.master.core import Master
from natron.master.operations import is_stream, perform
from natron.master.peers import STRANGER, Peer
from natron.master.permissions import Caller
from natron.wire.connection import Connection
from natron.wire.fleet import RunJob
from natron.wire.frames import MAX_FRAME
from natron.wire.local import peer_uid
from natron.wire.tls import TlsSession

log = logging.getLogger(__name__)

STRANGER_FRAME = 16 << 10
STRANGER_SECONDS = 30
"""How long a connection with no accepted key may go without completing a request."""
STRANGER_REQUESTS = 100
MAX_STRANGERS, MAX_STRANGERS_PER_ADDRESS = 16384, 1024
MAX_LINKS_PER_MINION = 64
MAX_LINKS_PER_USER = 256


class _ActingAs(msgspec.Struct, forbid_unknown_fields=True):
    user: str
    eauth: str = ""
    sudo: bool = False
    acl: list[Any] | None = None


class _Bearer(msgspec.Struct, forbid_unknown_fields=True):
    token: str
    source: str = ""


class NetworkGate:
    """The TLS port: strangers, who may only enrol, and minions whose key is accepted right now."""

    def __init__(self, master: Master) -> None:
        self.connections: set[Connection] = set()
        self._master = master
        self._strangers: Counter[str] = Counter()
        self._stranger_count = 0
        self.admission = Admission(lambda: TlsSession(master.authority.tls), self._arrived)
        self._by_minion: dict[str, list[Connection]] = {}
        master.keys.on_revoked.append(self._cut)

    def new_connection(self) -> Connection:
        return Inbound(self, STRANGER_FRAME, self.admission)

    def _arrived(self, connection: Connection) -> None:
        """A connection counts from the start, since a handshake that never ends costs memory too."""
        address = (connection.transport.get_extra_info("peername") or ("unknown",))[0]
        connection.peer = Peer(STRANGER, connection, address)
        self.connections.add(connection)
        self._count_stranger(address, 1)
        if self._stranger_count > MAX_STRANGERS or self._strangers[address] > MAX_STRANGERS_PER_ADDRESS:
            connection.close(LimitError("Too many connections have yet to show an accepted key"))
        else:  # `call` sends no heartbeats, so the kernel must notice that its machine has gone.
            connection.transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)

    def _count_stranger(self, address: str, change: int) -> None:
        self._stranger_count += change
        self._strangers[address] += change
        if not self._strangers[address]:
            del self._strangers[address]

    def opened(self, connection: Connection) -> None:
        self.admission.release(connection)
        identity = connection.tls.identity() if connection.tls else None
        if identity is None or not self._master.keys.admits(identity):
            return
        siblings = self._by_minion.setdefault(identity.minion_id, [])
        if len(siblings) >= MAX_LINKS_PER_MINION:
            raise LimitError(f"{identity.minion_id} already has {MAX_LINKS_PER_MINION} connections")
        siblings.append(connection)
        self._count_stranger(connection.peer.address, -1)
        connection.peer.caller = Caller(
            "minion", identity.minion_id, self._master.policy.for_minion(identity.minion_id)
        )
        connection.reader.limit = MAX_FRAME

    def handle(self, connection: Connection, op: str, params: dict[str, Any]) -> Any:
        peer: Peer = connection.peer
        if peer.caller is STRANGER:
            peer.since = time.monotonic()
            peer.requests += 1
            if peer.requests > STRANGER_REQUESTS:
                connection.close()
                return None
        return perform(self._master, peer, op, params)

    def closed(self, connection: Connection) -> None:
        if connection not in self.connections:
            return
        self.connections.remove(connection)
        self.admission.release(connection)
        peer: Peer = connection.peer
        peer.parts = peer.connection = None
        if isinstance(connection.error, NatronError):
            log.warning("Dropped the connection of %s: %s", peer.name or peer.address, connection.error)
        if peer.caller is STRANGER:
            self._count_stranger(peer.address, -1)
            return
        self._by_minion[peer.name].remove(connection)
        if not self._by_minion[peer.name]:
            del self._by_minion[peer.name]
        if self._master.presence.leave(peer.name, cast("Inbound", connection)):
            log.info("%s has disconnected", peer.name)

    def _cut(self, minion_ids: list[str]) -> None:
        for minion_id in minion_ids:
            for connection in list(self._by_minion.get(minion_id, ())):
                connection.close(RefusedError("Its key is no longer accepted"))

    async def drop_silent(self) -> None:
        self.admission.release_slow()
        now = time.monotonic()
        for connection in self.connections - self.admission.waiting.keys():
            peer: Peer = connection.peer
            if peer.caller is STRANGER and now - peer.since > STRANGER_SECONDS:
                connection.close(TimeoutError())
            elif peer.silence_limit and now - connection.last_heard > peer.silence_limit:
                connection.close(LinkError(f"It was silent for {peer.silence_limit:g} seconds"))


class LocalGate:
    """The Unix socket: root and the master's own user may do everything, others what `publisher_acl` gives them."""

    def __init__(self, master: Master) -> None:
        self.connections: set[Connection] = set()
        self._master = master
        self._by_user: Counter[str] = Counter()

    def opened(self, connection: Connection) -> None:
        uid = peer_uid(connection)
        name = _name_of(uid)
        trusted = uid in (0, os.geteuid())
        if not trusted and self._by_user[name] >= MAX_LINKS_PER_USER:
            raise LimitError(f"{name} already has {MAX_LINKS_PER_USER} connections")
        grants = None if trusted else self._master.policy.for_user(name, _groups_of(name))
        connection.peer = Peer(Caller("user", name, grants), connection)
        self._by_user[name] += 1
        self.connections.add(connection)

    def handle(self, connection: Connection, op: str, params: dict[str, Any]) -> Any:
        peer: Peer = connection.peer
        if (claim := params.pop("acting_as", None)) is None:
            return perform(self._master, peer, op, params)
        try:
            other = msgspec.convert(claim, _Bearer if isinstance(claim, dict) and "token" in claim else _ActingAs)
        except msgspec.ValidationError as error:
            raise ArgumentError(f"Malformed acting_as: {error}") from None
        if isinstance(other, _Bearer):
            serve = self._stream_for_bearer if is_stream(op) else self._answer_bearer
            return serve(other.token, Peer(peer.caller, connection, peer.source(other.source)), op, params)
        with self._master.policy.reporting(peer.caller):
            peer = Peer(self._acting_as(peer.caller, cast("_ActingAs", other)), connection)
        return perform(self._master, peer, op, params)

    async def _answer_bearer(self, token: str, peer: Peer, op: str, params: dict[str, Any]) -> Any:
        peer.caller = (await self._master.sessions.find(token, peer.address)).caller
        answer = perform(self._master, peer, op, params)
        return await answer if inspect.isawaitable(answer) else answer

    async def _stream_for_bearer(
        self, token: str, peer: Peer, op: str, params: dict[str, Any]
    ) -> AsyncGenerator[Any, None]:
        async with contextlib.aclosing(await self._answer_bearer(token, peer, op, params)) as items:
            async for item in items:
                if op != RunJob.op:  # A run in batches must not stop halfway because its token has expired.
                    await self._master.sessions.find(token, peer.address)
                yield item

    def _acting_as(self, caller: Caller, other: _ActingAs) -> Caller:
        """Only a caller who may do everything can speak for another, and so only ever gives rights up."""
        policy = self._master.policy
        if caller.grants is not None:
            if other.sudo:
                return caller
            raise RefusedError(f"The user {caller.name} may not act for another")
        if other.sudo:
            return Caller("user", f"sudo_{other.user}", None)
        return Caller("user", other.user, None if other.acl is None else policy.grants(other.acl), other.eauth)

    def closed(self, connection: Connection) -> None:
        if isinstance(connection.error, NatronError):
            log.warning("Dropped a local connection: %s", connection.error)
        if connection in self.connections:
            self.connections.remove(connection)
            self._by_user[connection.peer.name] -= 1
            connection.peer.connection = None


def _name_of(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def _groups_of(name: str) -> list[str]:
    try:
        return [grp.getgrgid(gid).gr_name for gid in os.getgrouplist(name, pwd.getpwnam(name).pw_gid)]
    except KeyError:
        return []
