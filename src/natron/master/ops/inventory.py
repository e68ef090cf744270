"""Questions about minions that the master answers from what it already knows."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from typing import Any, Literal

from natron.master.core import Master
from natron.master.peers import Peer
from natron.master.permissions import Call
from natron.master.reach import resolve
from natron.store import minions as stored
from natron.wire.frames import unpack


async def match(
    master: Master, peer: Peer, tgt: Any, tgt_type: str = "glob", delimiter: str = ":", wait: bool = False
) -> dict[str, bool]:
    """Whether each minion that a target names is connected. A user hears only of those that they may ping.

    With `wait`, those that are about to log in get the time to.
    """
    calls = [] if peer.caller.grants is None else [Call("test.ping")]
    minions = (await resolve(master, peer.caller, calls, tgt, tgt_type, delimiter, whole=False)).minions
    if wait:
        await master.presence.arriving.wait_for(minions)
    return {each: each in master.presence for each in minions}


def addresses(master: Master, peer: Peer) -> dict[str, str]:
    return master.presence.addresses()


async def data(
    master: Master, peer: Peer, kind: Literal["grains", "pillar", "mine"], tgt: Any, tgt_type: str = "glob"
) -> AsyncGenerator[list[Any], None]:
    """Each matching minion's id, its cached data, and when that last changed."""
    minions = master.roster.match(tgt, tgt_type).minions
    if kind == "mine":
        mines: dict[str, dict[str, Any]] = {each: {} for each in minions}
        for row in await master.store.read(stored.read_mine, minions, None):
            mines[row.minion_id][row.name] = unpack(row.value)
        for minion_id, entries in mines.items():
            yield [minion_id, entries, None]
        return
    for minion_id in minions:
        cached = master.roster.cached[kind].get(minion_id)
        yield [minion_id, cached.data, cached.updated] if cached else [minion_id, {}, None]


async def forget(
    master: Master,
    peer: Peer,
    tgt: Any,
    tgt_type: str,
    kinds: list[Literal["grains", "pillar", "mine"]],
    mine_function: str | None = None,
) -> list[str]:
    minions = master.roster.match(tgt, tgt_type).minions
    master.roster.forget(minions, kinds, is_clearing=True)
    if mine_function:
        await master.store.change(stored.delete_mine, minions, mine_function)
    await master.store.committed()
    return minions
