"""How a minion gets its certificate, logs in, and keeps its grains current."""

from __future__ import annotations

import asyncio
import logging
import time

from natron.errors import LimitError, RefusedError
from natron.master import jointokens
from natron.master.admission import Inbound
from natron.master.core import Master
from natron.master.keys import new_key
from natron.master.ops.adoption import is_retired
from natron.master.peers import Peer
from natron.ports import RefreshPillar
from natron.wire.credentials import Enrol, Enrolled, GetAuthority
from natron.wire.fleet import REACTOR_USER
from natron.wire.frames import pack
from natron.wire.from_minion import LogInMinion, UpdateGrains, Welcome
from natron.wire.grains import fitting

log = logging.getLogger(__name__)

MAX_WAIT = 10


def authority(master: Master, peer: Peer, request: GetAuthority) -> str:
    return master.authority.certificate


async def enrol(master: Master, peer: Peer, request: Enrol) -> Enrolled:
    """Anyone may be given a certificate, since only the holder of the private key can use it."""
    minion_id = request.id
    await master.feed.catch_up()
    offered = new_key(minion_id, request.public_key, "pending")
    if is_retired(master, offered):
        await master.store.committed()
        await asyncio.sleep(min(request.wait or 0, MAX_WAIT))
    if is_retired(master, offered):
        remark: str | None = "this host has gone back to Salt's minion"
        return {"status": "pending", "certificate": None, "authorities": master.authority.certificate, "remark": remark}
    key, remark = await master.keys.offer(offered), None
    if key.status == "pending" and request.token:
        try:
            await jointokens.spend(master.store, request.token, minion_id)
        except RefusedError as error:
            remark = error.message
        else:
            if master.keys.own.get(minion_id) == key:
                await master.keys.decide([key], "accepted")
    if key.status == "pending":
        key = await master.keys.decision_on(key, min(request.wait or 0, MAX_WAIT))
    if request.wait is not None and key.status == "accepted":
        master.presence.expect(minion_id)
    certificate = await master.keys.certificate(key) if key.status == "accepted" else None
    authorities = master.authority.certificate
    return {"status": key.status, "certificate": certificate, "authorities": authorities, "remark": remark}


async def login(master: Master, peer: Peer, request: LogInMinion) -> Welcome:
    await master.feed.catch_up()  # The master that it comes from may have stored returns that it has forgotten.
    minion_id, links = peer.name, master.presence.links
    assert isinstance(peer.connection, Inbound)  # Had it closed meanwhile, this would have been cancelled.
    limit = master.opts.max_minions
    if limit and minion_id not in links and len(links) >= limit:
        raise LimitError(f"The master already has its max_minions of {limit}")
    grains, complaint = fitting({**request.grains, "id": minion_id})
    if complaint:
        log.error("%s: %s", minion_id, complaint)
    update_grains(master, peer, UpdateGrains(grains))
    master.presence.join(minion_id, peer.connection)
    peer.silence_limit = 3 * request.keepalive
    log.info("%s has logged in from %s", minion_id, peer.address)
    master.keys.announce(master.keys.own[minion_id])
    if request.first:
        tag, text = f"salt/minion/{minion_id}/start", f"Minion {minion_id} started at {time.asctime()}"
        event = {"id": minion_id, "tag": tag, "data": text, "cmd": "_minion_event", "pretag": None}
        chosen = {name: grains[name] for name in request.start_event_grains if name in grains}
        master.events.publish(tag, event | ({"grains": chosen} if request.start_event_grains else {}))
    if request.has_pillar is False:
        master.roster.rendering.add(minion_id)
    elif request.has_pillar and minion_id not in master.roster.cached["pillar"]:  # As after its key was deleted.
        master.roster.rendering.add(minion_id)
        peer.connection.notify(RefreshPillar())
    master.jobs.reconcile(minion_id, request.known)
    return {"renew": master.keys.is_due_for_renewal(minion_id)}


def update_grains(master: Master, peer: Peer, request: UpdateGrains) -> None:
    if master.roster.remember("grains", peer.name, pack({**request.grains, "id": peer.name})):
        event = {"Minion data cache refresh": peer.name}
        # A reaction that is running there may have set the grain, and the reactor knows a loop by its cause.
        users = (job.record["user"] for job in master.jobs.open.values() if peer.name in job.waiting)
        if reactions := [user for user in users if user.startswith(REACTOR_USER)]:
            event["_cause"] = max(reactions, key=len)
        master.events.publish(f"minion/refresh/{peer.name}", event)
