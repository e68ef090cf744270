"""The other end of one connection, as operations see it."""

from __future__ import annotations

import asyncio
import time

from natron.master.permissions import NOTHING, Caller
from natron.master.returns import Parts
from natron.wire.connection import Connection

STRANGER = Caller("stranger", "", NOTHING)


class Peer:
    __slots__ = ("address", "caller", "connection", "parts", "renders", "requests", "silence_limit", "since")

    def __init__(self, caller: Caller, connection: Connection | None = None, address: str = "") -> None:
        self.caller = caller
        self.connection = connection
        """None when the master itself is the caller, or a Salt minion is."""
        self.address = address
        self.since = time.monotonic()
        """When the connection was made or, for a stranger, last asked for something."""
        self.requests = 0
        self.silence_limit: float | None = None
        """Set at login. The link is dropped after this many seconds of silence."""
        self.parts: Parts | None = None
        self.renders: asyncio.Semaphore | None = None

    def source(self, claimed: str) -> str:
        """Where a login comes from. Only a trusted program, such as the API, is believed about that."""
        return claimed if claimed and self.caller.grants is None else self.address or f"local:{self.name}"

    @property
    def origin(self) -> dict[str, str]:
        """For the audit log: where a minion's or a login's request came from."""
        return {"source": self.address} if self.address else {}

    @property
    def name(self) -> str:
        return self.caller.name
