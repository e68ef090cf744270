"""Lets new connections shake hands a few at a time, so that a storm of them queues while jobs and logins go on."""

from __future__ import annotations

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import cast

from natron.master.presence import OutgoingJob
from natron.wire.connection import Connection, Handler
from natron.wire.tls import TlsSession

AT_ONCE = 256
SLOW_SECONDS = 1
"""A handshake that takes longer gives up its turn, so that slow peers cannot block the rest."""
_TLS_HANDSHAKE = 0x16


class Inbound(Connection):
    """A native minion's `MinionLink`. Until its turn comes, it holds only the first bytes that it was sent."""

    def __init__(self, handler: Handler, frame_limit: int, admission: Admission) -> None:
        super().__init__(handler, None, frame_limit)
        self._admission = admission

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast("asyncio.Transport", transport)
        self._admission.on_arrival(self)

    def data_received(self, data: bytes) -> None:
        if self.tls:
            super().data_received(data)
        elif data[0] == _TLS_HANDSHAKE or not self._admission.hand_over(self, data):
            self._admission.ask(self, data)

    def deliver(self, job: OutgoingJob) -> None:
        self.send(job.message)

    def ask_about(self, jid: str) -> None:
        self.ask_for_heartbeat()

    def last_heard_of(self, jid: str) -> float:
        """A native minion that is alive ends each of its jobs with a return."""
        return self.last_heard


class Admission:
    def __init__(self, new_session: Callable[[], TlsSession], on_arrival: Callable[[Connection], None]) -> None:
        self.on_arrival = on_arrival
        self.other_protocol: Callable[[], asyncio.Protocol] | None = None
        """What serves a connection that does not begin as TLS does."""
        self.waiting: OrderedDict[Connection, bytes] = OrderedDict()
        self._new_session = new_session
        self._shaking: dict[Connection, float] = {}
        self._is_due = False

    def hand_over(self, connection: Connection, first_bytes: bytes) -> bool:
        if self.other_protocol is None:
            return False
        connection.connection_lost(None)
        connection.transport.set_protocol(protocol := self.other_protocol())
        protocol.connection_made(connection.transport)
        protocol.data_received(first_bytes)
        return True

    def ask(self, connection: Connection, first_bytes: bytes) -> None:
        if self.waiting or len(self._shaking) >= AT_ONCE:
            connection.transport.pause_reading()
            self.waiting[connection] = first_bytes
        else:
            self._begin(connection, first_bytes)

    def release(self, connection: Connection) -> None:
        """Its handshake has ended, one way or another."""
        self.waiting.pop(connection, None)
        if self._shaking.pop(connection, None) and self.waiting and not self._is_due:
            self._is_due = True
            asyncio.get_running_loop().call_soon(self._let_in)

    def release_slow(self) -> None:
        now = time.monotonic()
        for connection in [each for each, began in self._shaking.items() if now - began > SLOW_SECONDS]:
            self.release(connection)

    def _let_in(self) -> None:
        self._is_due = False
        while self.waiting and len(self._shaking) < AT_ONCE:
            connection, first_bytes = self.waiting.popitem(last=False)
            connection.transport.resume_reading()
            self._begin(connection, first_bytes)

    def _begin(self, connection: Connection, first_bytes: bytes) -> None:
        self._shaking[connection] = connection.peer.since = time.monotonic()
        connection.tls = self._new_session()
        connection.data_received(first_bytes)
