"""Questions about minions that the master answers from what it already knows."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from typing import Any

from natron.master.core import Master
from natron.master.peers import Peer
from natron.master.permissions import Call
from natron.master.reach import resolve
from natron.store import minions as stored
from natron.wire.fleet import MatchMinions
from natron.wire.frames import unpack
from natron.wire.from_operator import Agent, ClearCache, ListAddresses, ListAgents, ReadCache


async def match(master: Master, peer: Peer, request: MatchMinions) -> dict[str, bool]:
    calls = [] if peer.caller.grants is None else [Call("test.ping")]
    minions, _ = await resolve(
        master, peer.caller, calls, request.tgt, request.tgt_type, request.delimiter, whole=False
    )
    if request.wait:
        await master.presence.arriving.wait_for(minions)
    return {each: each in master.presence for each in minions}


def addresses(master: Master, peer: Peer, request: ListAddresses) -> dict[str, str]:
    return master.presence.addresses()


def agents(master: Master, peer: Peer, request: ListAgents) -> dict[str, Agent]:
    return {each: _agent(master, each) for each in master.roster.match(request.tgt, request.tgt_type).minions}


def _agent(master: Master, minion_id: str) -> Agent:
    is_salts, grains = master.keys.own[minion_id].is_salts, master.roster.data("grains", minion_id)
    version = grains.get("saltversion" if is_salts else "natronversion")
    connected = minion_id in master.presence
    agent = Agent(kind="salt" if is_salts else "native", version=version and str(version)[:50], connected=connected)
    claimed = master.roster.data("protocol", minion_id).get("claimed")
    if is_salts and not master.opts.salt_minions:
        agent["refused"] = "This master does not serve Salt minions. Set salt_minions: true"
    elif is_salts and claimed is not None and claimed < max(master.opts.minimum_auth_version, 2):
        agent["refused"] = f"Version {claimed} of Salt's protocol cannot prove a sender. Upgrade to 3006.12 or 3007.4"
    return agent


async def data(
    master: Master, peer: Peer, request: ReadCache
) -> AsyncGenerator[tuple[str, dict[str, Any], float | None], None]:
    minions = master.roster.match(request.tgt, request.tgt_type).minions
    if request.kind == "mine":
        mines: dict[str, dict[str, Any]] = {each: {} for each in minions}
        for row in await master.store.read(stored.read_mine, minions, None):
            mines[row.minion_id][row.name] = unpack(row.value)
        for minion_id, entries in mines.items():
            yield minion_id, entries, None
        return
    for minion_id in minions:
        cached = master.roster.cached[request.kind].get(minion_id)
        yield (minion_id, cached.data, cached.updated) if cached else (minion_id, {}, None)


async def forget(master: Master, peer: Peer, request: ClearCache) -> list[str]:
    minions = master.roster.match(request.tgt, request.tgt_type).minions
    master.roster.forget(minions, request.kinds, is_clearing=True)
    if request.mine_function:
        await master.store.change(stored.delete_mine, minions, request.mine_function)
    await master.store.committed()
    return minions
