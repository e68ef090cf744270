"""Trades a Salt minion's key for a native one, and back. See `natron.wire.adoption`."""

from __future__ import annotations

import asyncio
import logging

from natron.errors import RefusedError
from natron.master.core import Master
from natron.master.keys import new_key
from natron.master.peers import Peer
from natron.store.minions import KeyRow
from natron.wire.adoption import Adopt, AwaitLogin, GetVouchedAuthority, ReturnToSalt, key_statement
from natron.wire.frames import pack
from natron.wire.tls import Identity

log = logging.getLogger(__name__)

_LOGIN_SECONDS = 45


def is_retired(master: Master, offered: KeyRow) -> bool:
    """Whether this is the key that its host has traded in. That daemon is about to stop, and is no impostor."""
    held, retired = master.keys.own.get(offered.minion_id), master.roster.data("retired", offered.minion_id)
    has_another = held is not None and held.fingerprint != offered.fingerprint
    return has_another and retired.get("fingerprint") == offered.fingerprint


async def authority(master: Master, peer: Peer, request: GetVouchedAuthority) -> tuple[str, bytes]:
    certificate = master.authority.certificate
    return certificate, await master.require_salt_keys().vouch(certificate)


async def adopt(master: Master, peer: Peer, request: Adopt) -> None:
    master.require_salt_keys()
    from natron.wire import salt_keys

    await master.feed.catch_up()
    new, old = new_key(request.id, request.public_key, "accepted"), master.keys.own.get(request.id)
    if old and old.status == "accepted" and old.fingerprint == new.fingerprint:
        return  # An earlier try got this far.
    signer = salt_keys.public_key(old.public_key.encode()) if old and old.status == "accepted" else None
    statement = key_statement(master.authority.certificate, request.id, request.public_key)
    if not (old and signer and salt_keys.has_vouched(signer, statement, request.signature)):
        raise RefusedError(f"This is not the key that the master has accepted for a Salt minion {request.id}")
    if not request.test:
        await asyncio.shield(_trade(master, peer, old, new, "adopt"))


async def await_login(master: Master, peer: Peer, request: AwaitLogin) -> bool:
    for _ in range(_LOGIN_SECONDS * 10):
        if peer.name in master.presence:
            return True
        await asyncio.sleep(0.1)
    return False


async def return_to_salt(master: Master, peer: Peer, request: ReturnToSalt) -> None:
    salts = master.require_salt_keys().accepted(peer.name, request.public_key)
    if not is_retired(master, salts):
        hint = f"On the master, run natron key -d {peer.name}. Then start Salt's minion and accept its key"
        raise RefusedError(f"{peer.name} was not adopted with this Salt key", hint=hint)
    if not request.test:
        # The trade closes this connection, which cancels this request.
        await asyncio.shield(_trade(master, peer, master.keys.own[peer.name], salts, "return"))


async def _trade(master: Master, peer: Peer, old: KeyRow, new: KeyRow, act: str) -> None:
    if not master.keys.admits(Identity(old.minion_id, old.fingerprint)):  # This begins a moment after it was checked.
        raise RefusedError(f"The key of {old.minion_id} is no longer accepted")
    master.roster.remember("retired", old.minion_id, pack({"fingerprint": old.fingerprint}))
    denied = [key for key in [master.keys.denied.get(old.minion_id)] if key and key.fingerprint == new.fingerprint]
    await master.keys.swap([old, *denied], [new], keep_data=True)
    master.presence.expect(old.minion_id)
    master.audit.record("key", old.minion_id, act=act, **peer.origin)
    master.events.publish(f"natron/master/{act}", {"id": old.minion_id, "fingerprint": new.fingerprint})
    log.warning("%s is now a %s minion", old.minion_id, "Salt" if new.is_salts else "native")
