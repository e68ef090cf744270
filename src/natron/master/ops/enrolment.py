"""How a minion gets its certificate, logs in, and keeps its grains current."""

from __future__ import annotations

import asyncio
import logging
import time
from typing import Annotated, Any

import msgspec

from natron.errors import LimitError, LinkError, RefusedError
from natron.master.core import Master
from natron.master.peers import Peer
from natron.wire.frames import pack

log = logging.getLogger(__name__)

MAX_WAIT = 10


def authority(master: Master, peer: Peer) -> str:
    return master.authority.certificates


async def enrol(
    master: Master, peer: Peer, id: str, public_key: str, token: str | None = None, wait: float = 0
) -> dict[str, Any]:
    """Anyone may be given a certificate, since only the holder of the private key can use it."""
    key = await master.keys.offer(id, public_key, min(wait, MAX_WAIT))
    certificate = await master.keys.certificate(key) if key.status == "accepted" else None
    return {"status": key.status, "certificate": certificate, "authorities": master.authority.certificates}


def login(
    master: Master,
    peer: Peer,
    grains: dict[Any, Any],
    known: list[str],
    first: bool = False,
    keepalive: Annotated[float, msgspec.Meta(gt=0, le=86400)] = 30,
) -> dict[str, Any]:
    """Make this connection the one that the minion's jobs go to."""
    minion_id, links = peer.name, master.roster.links
    assert peer.connection
    limit = master.opts.get("max_minions")
    if limit and minion_id not in links and len(links) >= limit:
        raise LimitError(f"The master already has its max_minions of {limit}")
    update_grains(master, peer, grains)
    if (older := links.get(minion_id)) and older is not peer.connection:
        older.close(LinkError(f"The same key has logged in again, from {peer.address}"))
    links[minion_id] = peer.connection
    peer.silence_limit = 3 * keepalive
    log.info("%s has logged in from %s", minion_id, peer.address)
    master.keys.announce(master.keys.own[minion_id])
    if first:
        tag, text = f"salt/minion/{minion_id}/start", f"Minion {minion_id} started at {time.asctime()}"
        master.events.publish(tag, {"id": minion_id, "tag": tag, "data": text, "cmd": "_minion_event", "pretag": None})
    master.jobs.reconcile(minion_id, known)
    return {"renew": master.keys.is_due_for_renewal(minion_id)}


def revoke(master: Master, peer: Peer, preserve_minion_cache: bool = False) -> bool:
    """A minion deletes its own key. That cuts its link, so the answer goes first."""
    if not master.opts.get("allow_minion_key_revoke", True):
        raise RefusedError("The master's allow_minion_key_revoke does not let a minion delete its key")
    key = master.keys.own[peer.name]

    async def delete() -> None:
        await asyncio.sleep(1)  # Time for the job that asked to return.
        now = master.keys.own.get(key.minion_id)
        if now and now.fingerprint == key.fingerprint:
            await master.keys.delete([now], preserve_minion_cache)

    master.spawn(delete(), f"Deleting the key of {peer.name}")
    return True


def update_grains(master: Master, peer: Peer, grains: dict[Any, Any]) -> None:
    if master.roster.remember("grains", peer.name, pack({**grains, "id": peer.name})):
        master.events.publish(f"minion/refresh/{peer.name}", {"Minion data cache refresh": peer.name})
