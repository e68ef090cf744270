"""Who is logged in, to this master or to another."""

from __future__ import annotations

import sys
import time
from collections.abc import Collection
from typing import Any, NamedTuple, Protocol

from natron.errors import LinkError
from natron.master.expected import Expected
from natron.master.feed import SILENT_SECONDS, Feed
from natron.store import presence as stored
from natron.store import schema
from natron.store.database import Store
from natron.wire.jobs import Order

FAILOVER_SECONDS = 75
"""The minions of a silent master count as connected for this long, so that jobs wait while they fail over."""


class OutgoingJob(Protocol):
    @property
    def order(self) -> Order: ...

    @property
    def message(self) -> bytes:
        """The order as a frame, which is made once for all native minions."""


class MinionLink(Protocol):
    """What a minion's jobs go through: a TLS connection, or a subscriber of the gateway for Salt minions."""

    @property
    def peer(self) -> Any: ...

    def deliver(self, job: OutgoingJob) -> None: ...

    def ask_about(self, jid: str) -> None:
        """Have the minion show that it is still at work on a job."""

    def last_heard_of(self, jid: str) -> float:
        """When it last did so, by the monotonic clock."""

    def close(self, error: BaseException | None = None) -> None: ...


class _Seat(NamedTuple):
    master: str
    address: str


class Presence:
    def __init__(self, store: Store, feed: Feed) -> None:
        self.links: dict[str, MinionLink] = {}
        """The connection of each minion daemon that has logged in here."""
        self.elsewhere: dict[str, _Seat] = {}
        self.arriving = Expected()
        """Those that are about to log in. Jobs are kept for them."""
        self.is_closing = False
        """Set when this master stops. Its minions then keep their seats until they have failed over."""
        self._store, self._feed = store, feed
        self._joined_news = feed.topic("joined", self._heard_joined)
        self._left_news = feed.topic("left", self._heard_left)
        self._gone_news = feed.topic("gone", self._heard_gone)

    async def load(self) -> None:
        seats = await self._store.read(stored.everyone) if self._feed.is_shared else []
        self.elsewhere = {
            minion_id: _Seat(sys.intern(master), address)
            for minion_id, master, address in seats
            if master != self._feed.name
        }
        self._feed.heard = dict.fromkeys((seat.master for seat in self.elsewhere.values()), time.monotonic())

    def __contains__(self, minion_id: str) -> bool:
        return minion_id in self.links or minion_id in self.elsewhere

    def is_served(self, minion_id: str) -> bool:
        """Whether it is logged in here, or to a master that has been heard from lately."""
        if seat := self.elsewhere.get(minion_id):
            return self._feed.last_read - self._feed.heard.get(seat.master, 0) <= SILENT_SECONDS
        return minion_id in self.links

    def addresses(self) -> dict[str, str]:
        """Every connected minion's address, in the order of their ids."""
        here = {minion_id: link.peer.address for minion_id, link in self.links.items()}
        return dict(sorted(({minion_id: seat.address for minion_id, seat in self.elsewhere.items()} | here).items()))

    def expect(self, minion_id: str) -> None:
        if minion_id not in self:
            self.arriving.add(minion_id)

    def join(self, minion_id: str, connection: MinionLink) -> None:
        older, self.links[minion_id] = self.links.get(minion_id), connection
        if older and older is not connection:
            older.close(LinkError(f"The same key has logged in again, from {connection.peer.address}"))
        self.elsewhere.pop(minion_id, None)
        self.arriving.discard(minion_id)
        if self._feed.is_shared:
            seat = {"minion_id": minion_id, "master": self._feed.name, "address": connection.peer.address}
            self._store.put(schema.presence, seat)
            self._joined_news.tell(minion_id, connection.peer.address)

    def leave(self, minion_id: str, connection: MinionLink) -> bool:
        """A connection has closed. Say whether it was the minion's login."""
        if self.links.get(minion_id) is not connection:
            return False
        del self.links[minion_id]
        if self._feed.is_shared and not self.is_closing:
            self._store.change(stored.remove, self._feed.name, minion_id).cancel()  # Nobody waits for the write.
            self._left_news.tell(minion_id)
        return True

    def dismiss(self, minion_ids: Collection[str], reason: str) -> None:
        for minion_id in list(minion_ids):
            if link := self.links.get(minion_id):
                link.close(LinkError(reason))

    def forget_silent_masters(self) -> None:
        now = time.monotonic()
        for name in [name for name, heard in self._feed.heard.items() if now - heard > FAILOVER_SECONDS]:
            self._store.change(stored.remove, name).cancel()
            self._gone_news.tell(name)
            self._heard_gone(self._feed.name, name)

    def _heard_joined(self, sender: str, minion_id: str, address: str) -> None:
        self.elsewhere[minion_id] = _Seat(sys.intern(sender), address)
        self.arriving.discard(minion_id)
        self.dismiss([minion_id], f"The same key has logged in to another master, from {address}")

    def _heard_left(self, sender: str, minion_id: str) -> None:
        if (seat := self.elsewhere.get(minion_id)) and seat.master == sender:
            del self.elsewhere[minion_id]

    def _heard_gone(self, sender: str, name: str) -> None:
        if name == self._feed.name:
            self.dismiss(self.links, "The other masters took this one for dead")
        self._feed.heard.pop(name, None)
        self.elsewhere = {minion_id: seat for minion_id, seat in self.elsewhere.items() if seat.master != name}
