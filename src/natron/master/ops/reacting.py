"""The reactor's rules, as they stand in this master's memory."""

from __future__ import annotations

from natron.master.core import Master
from natron.master.peers import Peer
from natron.wire.from_operator import AddReaction, DeleteReaction, ListReactions


def listing(master: Master, peer: Peer, request: ListReactions) -> list[dict[str, list[str]]]:
    return [{rule.pattern: rule.files} for rule in master.reactor_rules.all]


async def add(master: Master, peer: Peer, request: AddReaction) -> bool:
    return master.reactor_rules.add(request.pattern, request.files, await master.events.cursor())


def delete(master: Master, peer: Peer, request: DeleteReaction) -> bool:
    return master.reactor_rules.delete(request.pattern)
