"""The reactor's rules, as they stand in this master's memory."""

from __future__ import annotations

from natron.master.core import Master
from natron.master.peers import Peer


def listing(master: Master, peer: Peer) -> list[dict[str, list[str]]]:
    return [{rule.pattern: rule.files} for rule in master.reactor_rules.all]


async def add(master: Master, peer: Peer, pattern: str, files: list[str]) -> bool:
    return master.reactor_rules.add(pattern, files, await master.events.cursor())


def delete(master: Master, peer: Peer, pattern: str) -> bool:
    return master.reactor_rules.delete(pattern)
