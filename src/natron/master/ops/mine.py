"""The mine: values that each minion offers to the others."""

from __future__ import annotations

import functools
from collections.abc import Awaitable
from typing import Annotated, Any

import msgspec

from natron.errors import LimitError, NatronError
from natron.master.core import Master
from natron.master.peers import Peer
from natron.store import minions as stored
from natron.wire.frames import pack, unpack
from natron.wire.grains import MAX_MINE_ENTRY

Name = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]{1,255}\Z")]


class Entry(msgspec.Struct):
    value: Any
    allow_tgt: Any = None
    allow_tgt_type: str = "glob"


def set_entries(master: Master, peer: Peer, entries: dict[Name, Entry], clear: bool = False) -> Awaitable[None]:
    rows = []
    for name, entry in entries.items():
        readers = None
        if entry.allow_tgt is not None:
            master.roster.match(entry.allow_tgt, entry.allow_tgt_type, trusted=False)  # Refuse a bad target now.
            readers = pack([entry.allow_tgt, entry.allow_tgt_type])
        if len(value := pack(entry.value)) + len(readers or b"") > MAX_MINE_ENTRY:
            raise LimitError(f"The mine entry {name} is over the limit of {MAX_MINE_ENTRY >> 20} MiB")
        rows.append({"minion_id": peer.name, "name": name, "value": value, "readers": readers})
    return master.store.change(stored.set_mine, peer.name, rows, clear)


async def get(
    master: Master,
    peer: Peer,
    tgt: Any,
    names: Annotated[list[Name], msgspec.Meta(max_length=stored.MAX_MINE_ENTRIES)],
    tgt_type: str = "glob",
    reader: str | None = None,
) -> dict[str, dict[str, Any]]:
    """Values by name, then by minion. The master may name a minion as the `reader` that `allow_tgt` is checked for."""
    is_minion = peer.caller.kind == "minion"
    reader = peer.name if is_minion else reader

    @functools.cache
    def may_read(readers: bytes) -> bool:
        try:
            return reader in master.roster.match(*unpack(readers), trusted=False).minions
        except NatronError:
            return False

    minions = master.roster.match(tgt, tgt_type, trusted=not is_minion).minions
    found: dict[str, dict[str, Any]] = {}
    for row in await master.store.read(stored.read_mine, minions, names):
        if row.readers is None or reader is None or may_read(row.readers):
            found.setdefault(row.name, {})[row.minion_id] = msgspec.Raw(row.value)
    return found


def delete(master: Master, peer: Peer, name: Name) -> Awaitable[None]:
    return master.store.change(stored.delete_mine, [peer.name], name)


def flush(master: Master, peer: Peer) -> Awaitable[None]:
    return master.store.change(stored.forget, [peer.name], ["mine"])
