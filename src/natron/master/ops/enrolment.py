"""How a minion gets its certificate, logs in, and keeps its grains current."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Sequence
from typing import Annotated, Any

import msgspec

from natron.errors import LimitError, RefusedError
from natron.master import jointokens
from natron.master.core import Master
from natron.master.peers import Peer
from natron.ports import RefreshPillar
from natron.wire.fleet import REACTOR_USER
from natron.wire.frames import pack
from natron.wire.grains import fitting

log = logging.getLogger(__name__)

MAX_WAIT = 10


def authority(master: Master, peer: Peer) -> str:
    return master.authority.certificate


async def enrol(
    master: Master, peer: Peer, id: str, public_key: str, token: str | None = None, wait: float | None = None
) -> dict[str, Any]:
    """Anyone may be given a certificate, since only the holder of the private key can use it.

    Only a daemon gives `wait`, and only a daemon logs in next.
    """
    await master.feed.catch_up()
    key, remark = await master.keys.offer(id, public_key), None
    if key.status == "pending" and token:
        try:
            await jointokens.spend(master.store, token, id)
        except RefusedError as error:
            remark = error.message
        else:
            if master.keys.own.get(id) == key:
                await master.keys.decide([key], "accepted")
    if key.status == "pending":
        key = await master.keys.decision_on(key, min(wait or 0, MAX_WAIT))
    if wait is not None and key.status == "accepted":
        master.presence.expect(id)
    certificate = await master.keys.certificate(key) if key.status == "accepted" else None
    authorities = master.authority.certificate
    return {"status": key.status, "certificate": certificate, "authorities": authorities, "remark": remark}


async def login(
    master: Master,
    peer: Peer,
    grains: dict[Any, Any],
    known: list[str],
    first: bool = False,
    keepalive: Annotated[float, msgspec.Meta(gt=0, le=86400)] = 30,
    start_event_grains: Sequence[str] = (),
    has_pillar: bool | None = None,
) -> dict[str, Any]:
    """Make this connection the one that the minion's jobs go to. `has_pillar` is None if it renders its own."""
    await master.feed.catch_up()  # The master that it comes from may have stored returns that it has forgotten.
    minion_id, links = peer.name, master.presence.links
    assert peer.connection  # Had it closed meanwhile, this would have been cancelled.
    limit = master.opts.get("max_minions")
    if limit and minion_id not in links and len(links) >= limit:
        raise LimitError(f"The master already has its max_minions of {limit}")
    grains, complaint = fitting({**grains, "id": minion_id})
    if complaint:
        log.error("%s: %s", minion_id, complaint)
    update_grains(master, peer, grains)
    master.presence.join(minion_id, peer.connection)
    peer.silence_limit = 3 * keepalive
    log.info("%s has logged in from %s", minion_id, peer.address)
    master.keys.announce(master.keys.own[minion_id])
    if first:
        tag, text = f"salt/minion/{minion_id}/start", f"Minion {minion_id} started at {time.asctime()}"
        event = {"id": minion_id, "tag": tag, "data": text, "cmd": "_minion_event", "pretag": None}
        chosen = {name: grains[name] for name in start_event_grains if name in grains}
        master.events.publish(tag, event | ({"grains": chosen} if start_event_grains else {}))
    if has_pillar is False:
        master.roster.rendering.add(minion_id)
    elif has_pillar and minion_id not in master.roster.cached["pillar"]:  # As after its key was deleted.
        master.roster.rendering.add(minion_id)
        peer.connection.notify(RefreshPillar())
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
        event = {"Minion data cache refresh": peer.name}
        # A reaction that is running there may have set the grain, and the reactor knows a loop by its cause.
        users = (job.record["user"] for job in master.jobs.open.values() if peer.name in job.waiting)
        if reactions := [user for user in users if user.startswith(REACTOR_USER)]:
            event["_cause"] = max(reactions, key=len)
        master.events.publish(f"minion/refresh/{peer.name}", event)
