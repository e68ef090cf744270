"""The mine: values that each minion offers to the others."""

from __future__ import annotations

import functools
from collections.abc import Awaitable
from typing import Any

import msgspec

from natron.errors import LimitError, NatronError
from natron.master.core import Master
from natron.master.peers import Peer
from natron.store import minions as stored
from natron.wire.frames import pack, unpack
from natron.wire.from_minion import DeleteFromMine, FlushMine, GetMine, SetMine
from natron.wire.grains import MAX_MINE_ENTRY


def set_entries(master: Master, peer: Peer, request: SetMine) -> Awaitable[None]:
    rows = []
    for name, entry in request.entries.items():
        readers = None
        if entry.get("allow_tgt") is not None:
            target = entry["allow_tgt"], entry.get("allow_tgt_type", "glob")
            master.roster.match(*target, trusted=False)  # Refuse a bad target now.
            readers = pack(target)
        if len(value := pack(entry["value"])) + len(readers or b"") > MAX_MINE_ENTRY:
            raise LimitError(f"The mine entry {name} is over the limit of {MAX_MINE_ENTRY >> 20} MiB")
        rows.append({"minion_id": peer.name, "name": name, "value": value, "readers": readers})
    return master.store.change(stored.set_mine, peer.name, rows, request.clear)


async def get(master: Master, peer: Peer, request: GetMine) -> dict[str, dict[str, Any]]:
    is_minion = peer.caller.kind == "minion"
    reader = peer.name if is_minion else request.reader

    @functools.cache
    def may_read(readers: bytes) -> bool:
        try:
            return reader in master.roster.match(*unpack(readers), trusted=False).minions
        except NatronError:
            return False

    minions = master.roster.match(request.tgt, request.tgt_type, trusted=not is_minion).minions
    found: dict[str, dict[str, Any]] = {}
    for row in await master.store.read(stored.read_mine, minions, request.names):
        if row.readers is None or reader is None or may_read(row.readers):
            found.setdefault(row.name, {})[row.minion_id] = msgspec.Raw(row.value)
    return found


def delete(master: Master, peer: Peer, request: DeleteFromMine) -> Awaitable[None]:
    return master.store.change(stored.delete_mine, [peer.name], request.name)


def flush(master: Master, peer: Peer, request: FlushMine) -> Awaitable[None]:
    return master.store.change(stored.forget, [peer.name], ["mine"])
