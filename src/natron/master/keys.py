"""Minions' keys and their life cycle: pending, then accepted or rejected; denied if the id already has another."""

from __future__ import annotations

import asyncio
import base64
import contextlib
import logging
import textwrap
import time
from collections.abc import Callable, Collection, Sequence

from natron.config import Config
from natron.errors import ArgumentError, LimitError
from natron.master.authority import Authority
from natron.master.autosign import first_status
from natron.master.events import EventBus
from natron.master.feed import Feed, Topic
from natron.store import minions as stored
from natron.store.database import Store
from natron.store.minions import KeyRow
from natron.wire.tls import Identity, fingerprint

log = logging.getLogger(__name__)

MAX_ID = 255
_P256_HEADER = bytes.fromhex("3059301306072a8648ce3d020106082a8648ce3d03010703420004")
_ACTS = {"accepted": "accept", "rejected": "reject", "pending": "pend", "denied": "denied"}


def check_id(minion_id: str) -> None:
    if not 0 < len(minion_id) <= MAX_ID or not minion_id.isprintable() or minion_id != minion_id.strip():
        raise ArgumentError(f"A minion id must be 1 to {MAX_ID} printable characters, with no space at either end")
    if "/" in minion_id:  # Ids are part of event tags.
        raise ArgumentError("A minion id may not hold a slash")


def new_key(minion_id: str, public_key: str, status: str) -> KeyRow:
    """Check a native minion's id and key."""
    check_id(minion_id)
    try:
        der = base64.b64decode("".join(line for line in public_key.splitlines() if not line.startswith("-----")))
    except ValueError:
        der = b""
    if len(der) != len(_P256_HEADER) + 64 or not der.startswith(_P256_HEADER):
        raise ArgumentError("A minion's key must be a P-256 public key in PEM form")
    body = textwrap.fill(base64.b64encode(der).decode(), 64)
    pem = f"-----BEGIN PUBLIC KEY-----\n{body}\n-----END PUBLIC KEY-----\n"
    return KeyRow(minion_id, status == "denied", status, fingerprint(pem), pem)


class KeyRing:
    """Memory mirrors the store, so that checking a connection costs no query."""

    def __init__(self, opts: Config, store: Store, events: EventBus, authority: Authority, feed: Feed) -> None:
        self.own: dict[str, KeyRow] = {}
        self.denied: dict[str, KeyRow] = {}
        self.accepted: set[str] = set()
        self.on_revoked: list[Callable[[list[str]], None]] = []
        """Each is told the ids whose accepted key has just been deleted, rejected or replaced."""
        self.on_accepted: Callable[[str], None] = lambda minion_id: None
        """Told each id whose pending, rejected or denied key has just been accepted, on this master or on another."""
        self.forget_data: Callable[[list[str]], None] = lambda minion_ids: None
        self._opts, self._store, self._events, self._authority = opts, store, events, authority
        self._decisions: dict[str, asyncio.Event] = {}
        self._changed_during_loads: dict[object, set[str]] = {}
        self._keys_news: Topic[[Collection[str]]] = feed.topic(
            "keys", lambda sender, minion_ids: self.load(set(minion_ids))
        )

    async def load(self, minion_ids: Collection[str] | None = None) -> None:
        """Take some minions' keys, or all, from the store. One that changes here meanwhile is the newer, and stays."""
        self._changed_during_loads[this_load := object()] = set()
        try:
            rows = await self._store.read(stored.read_keys, minion_ids)
        finally:
            changed = self._changed_during_loads.pop(this_load)
        slots = (self.own, self.denied)
        held = self.all() if minion_ids is None else [slot[i] for slot in slots for i in minion_ids if i in slot]
        stale, fresh = set(held) - set(rows), set(rows) - set(held)
        self._apply(*([key for key in keys if key.minion_id not in changed] for keys in (stale, fresh)))

    def all(self) -> list[KeyRow]:
        return [*self.own.values(), *self.denied.values()]

    def admits(self, identity: Identity) -> bool:
        key = self.own.get(identity.minion_id)
        return key is not None and key.status == "accepted" and key.fingerprint == identity.fingerprint

    def is_due_for_renewal(self, minion_id: str) -> bool:
        return self._is_due(self.own[minion_id])

    def _is_due(self, key: KeyRow) -> bool:
        """Also if its renewal is more than a lifetime away: a clock that was ahead dated it."""
        return not 0 < key.renew_at - time.time() < self._authority.certificate_days * 86400

    async def offer(self, offered: KeyRow) -> KeyRow:
        """Take note of a key. The store settles it if two ask for one id at once, here or on different masters."""
        while (key := await self._file(offered)) is None:
            pass
        return key

    async def decision_on(self, key: KeyRow, wait: float) -> KeyRow:
        """A pending key as it is once it has been decided on, or after `wait` seconds."""
        if self.own.get(key.minion_id) == key:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(wait):
                    await self._decisions.setdefault(key.minion_id, asyncio.Event()).wait()
        now = self.own.get(key.minion_id)
        return now if now and now.fingerprint == key.fingerprint else key

    async def _file(self, offered: KeyRow) -> KeyRow | None:
        minion_id = offered.minion_id
        known = self.own.get(minion_id)
        if known and known.fingerprint != offered.fingerprint:
            if minion_id in self.denied:
                return offered._replace(status="denied")
            key = offered._replace(denied=True, status="denied")
            log.warning("Denied a key for %s, since that id already has another", minion_id)
        elif known and known.status != "pending":
            return known
        else:
            key = offered._replace(status=first_status(self._opts, minion_id))
            if known and key.status == "pending":
                return known
            if not known:
                self._check_room(key)
        filed = self._store.change(stored.file_key, key)
        self._keys_news.tell([minion_id])
        is_filed = await asyncio.shield(self._once_loaded(filed, minion_id))
        if is_filed:
            self.announce(key)
        return key if is_filed else None

    async def _once_loaded(self, written: asyncio.Future[bool], minion_id: str) -> bool:
        outcome = await written
        await self.load([minion_id])
        return outcome

    def announce(self, key: KeyRow) -> None:
        """Tell the event bus that a minion has shown this key."""
        if self._opts.auth_events:
            data = {"id": key.minion_id, "act": _ACTS[key.status], "result": key.status in ("accepted", "pending")}
            self._events.publish("salt/auth", {**data, "pub": key.public_key})

    def _check_room(self, key: KeyRow) -> None:
        limit = self._opts.max_pending_keys or 20_000
        if key.status != "accepted" and len(self.own) - len(self.accepted) >= limit:
            hint = "Accept or delete some with natron key, or raise max_pending_keys"
            raise LimitError(f"The master already holds {limit} keys that are pending or rejected", hint=hint)

    async def certificate(self, key: KeyRow) -> str:
        """The certificate of an accepted key. One that is past half its life is replaced."""
        if not self._is_due(key) and (pem := await self._store.read(stored.certificate, key)):
            return pem
        while True:
            pem, signer = await self._authority.sign(key.minion_id, key.public_key)
            renew_at = time.time() + self._authority.certificate_days * 86400 / 2
            written = self._store.change(stored.set_certificate, key, pem, renew_at, signer)
            self._keys_news.tell([key.minion_id])
            if (newest := await written) == signer:
                break
            await self._authority.catch_up_with(newest)
        if self.own.get(key.minion_id) == key:
            self.own[key.minion_id] = key._replace(renew_at=renew_at)
        return pem

    async def decide(self, keys: Sequence[KeyRow], status: str) -> None:
        """Accept or reject keys. A denied key takes the place of the one that held its id."""
        await self.swap(keys, [key._replace(denied=False, status=status, renew_at=0) for key in keys])
        for key in keys:
            self._events.publish("salt/key", {"id": key.minion_id, "act": _ACTS[status], "result": True})

    async def delete(self, keys: Sequence[KeyRow], keep_data: bool = False) -> None:
        await self.swap(keys, [], keep_data)
        for key in keys:
            self._events.publish("salt/key", {"id": key.minion_id, "act": "delete", "result": True})

    async def swap(self, removed: Sequence[KeyRow], added: Sequence[KeyRow], keep_data: bool = False) -> None:
        """Memory changes first, so that a revocation holds at once. It is put back if the store fails."""
        replaced = [old for key in added if (old := self._slot(key).get(key.minion_id))]
        revoked = self._apply(removed, added)

        def undo_if_failed(done: asyncio.Future[None]) -> None:
            if done.exception():
                self._apply(added, [*removed, *replaced])

        written = self._store.change(stored.swap_keys, removed, added)
        written.add_done_callback(undo_if_failed)
        minion_ids = {key.minion_id for key in (*removed, *added)}
        self._keys_news.tell(minion_ids)
        for changed in self._changed_during_loads.values():
            changed |= minion_ids
        if revoked and not keep_data and not self._opts.preserve_minion_cache:
            self.forget_data(revoked)
        await asyncio.shield(written)

    def _slot(self, key: KeyRow) -> dict[str, KeyRow]:
        return self.denied if key.denied else self.own

    def _apply(self, removed: Sequence[KeyRow], added: Sequence[KeyRow]) -> list[str]:
        touched = {key.minion_id for key in (*removed, *added) if not key.denied}
        admitted = [Identity(each, self.own[each].fingerprint) for each in touched & self.accepted]
        for key in removed:
            self._slot(key).pop(key.minion_id, None)
        for key in added:
            self._slot(key)[key.minion_id] = key
        self.accepted -= touched
        self.accepted.update(each for each in touched if each in self.own and self.own[each].status == "accepted")
        for minion_id in touched & self._decisions.keys():
            self._decisions.pop(minion_id).set()
        if revoked := [identity.minion_id for identity in admitted if not self.admits(identity)]:
            for tell in self.on_revoked:
                tell(revoked)
        for key in removed:
            if key.status != "accepted" and key.minion_id in touched and key.minion_id in self.accepted:
                self.on_accepted(key.minion_id)
        return revoked
