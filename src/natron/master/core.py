"""The parts of a master, put together. Operations and services get this object."""

from __future__ import annotations

import asyncio
import logging
import os
import sys
from collections.abc import Callable, Coroutine
from typing import Any, Protocol, TypeVar

from natron.config import Config
from natron.config.shared import state_settings
from natron.data.sealing import Sealer
from natron.errors import NatronError, RefusedError
from natron.fileserver.service import FileService
from natron.master.admission import Inbound
from natron.master.audit import Audit
from natron.master.authority import Authority
from natron.master.events import EventBus
from natron.master.feed import Feed
from natron.master.jobs import Jobs
from natron.master.keys import KeyRing
from natron.master.logins.sessions import Sessions
from natron.master.permissions import Policy
from natron.master.pillars import PillarCache
from natron.master.presence import Presence
from natron.master.reactor_rules import Rules
from natron.master.revisions import Revisions
from natron.master.roster import Roster
from natron.master.sealer import shared_key
from natron.master.workers import WorkerPool
from natron.node.forwarder import Forwarder
from natron.store.database import Store
from natron.store.engine import stored_revision
from natron.store.minions import KeyRow
from natron.store.schema import REVISION
from natron.wire.child import made_in_child
from natron.wire.credentials import RenewCertificate

log = logging.getLogger(__name__)
T = TypeVar("T")

RENEWALS_PER_SECOND = 100


def store_location(opts: Config) -> str:
    location = opts.store or "master.db"
    return location if "://" in location else os.path.join(opts.paths.ensure(opts.paths.state), location)


class SaltKeys(Protocol):
    def accepted(self, minion_id: str, public_key: str) -> KeyRow:
        """Check a Salt minion's id and key."""

    async def fingerprint(self) -> str:
        """That of the key which Salt minions pin."""

    async def vouch(self, authority: str) -> bytes:
        """Sign an authority with that key."""

    async def export(self) -> dict[str, list[str]]: ...


class Master:
    def __init__(self, opts: Config) -> None:
        self.opts = opts
        self.policy = Policy(opts)
        self.state_settings = state_settings(opts)
        self.reactor_rules = Rules(opts.reactor)
        self.files = FileService(opts)
        self.store = Store(store_location(opts))
        self.feed = Feed(self.store)
        self.authority_news = self.feed.topic("authority", lambda sender: self.adopt_authority())
        self.audit = Audit(opts)
        self.policy.on_refusal = self.audit.refused
        self.sessions = Sessions(opts, self.policy, self.store, self.feed, self.audit)
        self.authority = Authority(opts, self.store)
        self.sealer = Sealer(opts.paths.pki)
        largest_event = min(opts.max_event_size or 1 << 20, 8 << 20)
        self.events = EventBus(self.store, largest_event, self.sealer, self._has_reactor)
        self.keys = KeyRing(opts, self.store, self.events, self.authority, self.feed)
        self.presence = Presence(self.store, self.feed)
        self.roster = Roster(opts, self.store, self.keys, self.presence, self.feed)
        self.jobs = self._new_jobs()
        self.pillars = PillarCache(opts)
        self.revisions = Revisions(opts)
        self.keys.on_accepted = self.presence.expect
        self.keys.on_revoked.append(self.jobs.revoke)
        workers = max(opts.worker_threads or 5, 1)
        self.renderers = WorkerPool(opts, min(workers, os.cpu_count() or 1), limit=max(2 * workers, 8))
        self.runners = WorkerPool(opts, 2, limit=max(4 * workers, 16), max_queued=1000)
        self.spool_folder = opts.paths.ensure(opts.paths.cache)
        self.forwarder: Forwarder | None = None
        """Set once the returners' service has started."""
        self.on_rendered: Callable[[str, float], None] | None = None
        """Told each render's outcome and seconds, if metrics are on."""
        self.salt_keys: SaltKeys | None = None
        """Set if Salt minions are served."""
        self._background: set[asyncio.Task[Any]] = set()

    def require_salt_keys(self) -> SaltKeys:
        if self.salt_keys is None:
            raise RefusedError("This master does not serve Salt minions", hint="Set salt_minions: true in its config")
        return self.salt_keys

    def _has_reactor(self, tag: str) -> bool:
        return bool(self.reactor_rules.all and self.reactor_rules.files_for(sys.maxsize, tag))

    def _new_jobs(self) -> Jobs:
        if not self.store.is_shared:
            return Jobs(self.opts, self.store, self.events, self.presence)
        from natron.master.cluster.jobs import SharedJobs  # It needs `cryptography`, which costs memory.

        return SharedJobs(self.opts, self.store, self.events, self.presence, self.feed)

    async def open(self, *, serving: bool = False) -> None:
        """Bring the store up to date, and read what is kept in memory. Only a serving master takes up jobs."""
        if await self.store.read(stored_revision) != REVISION:
            await made_in_child("natron.store.migrate:upgrade", store_location(self.opts))

        if self.store.is_shared:
            self.sealer.key = await self.store.change(shared_key)

        async def load() -> None:
            await self.authority.load()
            await self.keys.load()
            await self.roster.load()
            await self.presence.load()
            if serving:
                await self.jobs.load()

        self.events.at_start = await self.events.cursor()
        await self.feed.start_from(load)
        await self.feed.catch_up()
        if serving and not self.store.is_shared:  # A shared store remembers who was connected.
            for minion_id in self.keys.accepted:
                self.presence.expect(minion_id)

    async def adopt_authority(self) -> None:
        """Take up a new authority, and have the connected minions fetch their new certificates a few at a time."""
        await self.authority.load()
        await self.keys.load()

        async def ask_for_renewals() -> None:
            for number, link in enumerate(list(self.presence.links.values()), 1):
                if isinstance(link, Inbound):
                    link.notify(RenewCertificate())
                if number % RENEWALS_PER_SECOND == 0:
                    await asyncio.sleep(1)

        self.spawn(ask_for_renewals(), "Renewing certificates")

    async def check_health(self) -> None:
        """Raise unless the store can be both written and read."""
        await self.store.committed()
        await self.store.read(stored_revision)

    def spawn(self, work: Coroutine[Any, Any, T], name: str) -> asyncio.Task[T]:
        """Run something in the background until it ends or the master stops. A fault in it is logged."""
        task = asyncio.create_task(work, name=name)
        self._background.add(task)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._background.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error(
                "%s failed: %s", task.get_name(), error, exc_info=None if isinstance(error, NatronError) else error
            )

    async def close(self) -> None:
        for task in self._background:
            task.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)
        self.renderers.close()
        self.runners.close()
        self.sessions.close()
        self.audit.close()
        await self.store.close()
