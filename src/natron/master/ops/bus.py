"""Sending and reading events."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncGenerator, Awaitable

from natron.errors import RefusedError
from natron.master.core import Master
from natron.master.peers import Peer
from natron.master.visibility import visible_events
from natron.store.events import StoredEvent
from natron.wire.fleet import REACTOR_USER, ReadEvents
from natron.wire.from_minion import SendEvent
from natron.wire.from_operator import CheckHealth, GetEventCursor, PublishEvent

_MASTERS_OWN = ("auth", "key", "job", "run", "wheel", "presence", "batch", "cloud", "cluster", "minion", "beacon")


def _may_send(minion_id: str, tag: str) -> bool:
    """Reactors trust these tags, so a minion may use only those that name it."""
    match tag.split("/"):
        case ["salt", "minion" | "beacon" | "state_result", owner, *_] | ["salt", "job", _, "prog", owner, *_]:
            return owner == minion_id
        case ["natron", "minion", owner, *_] | ["minion", "refresh", owner, *_]:
            return owner == minion_id
        case ["salt", area, *_]:
            return area not in _MASTERS_OWN
        case ["natron", "job" | "master" | "audit" | "reactor", *_]:
            return False
    return True


def send(master: Master, peer: Peer, request: SendEvent) -> Awaitable[None]:
    tag, data = request.tag, request.data
    if not _may_send(peer.name, tag):
        raise RefusedError(f"The tag {tag[:200]} is reserved for the master or another minion")
    if tag.startswith("salt/beacon/") and isinstance(data, dict):  # Salt gives a beacon's data no envelope.
        return master.events.accept(tag, {**data, "id": peer.name}, request.secrets)
    envelope = {"id": peer.name, "tag": tag, "data": data, "cmd": "_minion_event", "pretag": None}
    envelope |= {"grains": request.grains} if request.grains else {}
    return master.events.accept(tag, envelope | _cause(request.user), request.secrets)


def publish(master: Master, peer: Peer, request: PublishEvent) -> Awaitable[None]:
    return master.events.accept(request.tag, request.data | _cause(peer.name), request.secrets)


def _cause(user: str) -> dict[str, str]:
    """Marks an event that a reaction sent, which is how the reactor knows a loop."""
    return {"_cause": user} if user.startswith(REACTOR_USER) else {}


def health(master: Master, peer: Peer, request: CheckHealth) -> Awaitable[None]:
    return master.check_health()


def cursor(master: Master, peer: Peer, request: GetEventCursor) -> Awaitable[int]:
    return master.events.cursor()


async def read(master: Master, peer: Peer, request: ReadEvents) -> AsyncGenerator[list[StoredEvent], None]:
    start = await master.events.cursor() if request.after is None else request.after
    pages = master.events.read(start, request.patterns, follow=request.follow, timeout=request.timeout)
    async with contextlib.aclosing(pages):
        async for page in pages:
            if (grants := peer.caller.grants) is not None:
                page = await visible_events(master, peer.caller, grants, page)
            if page:
                yield page
