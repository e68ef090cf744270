"""The mine, as Salt minions write and read it."""

from __future__ import annotations

from typing import Any

import msgspec

from natron.master.core import Master
from natron.master.peers import Peer
from natron.master.salt_gateway.calls import ask
from natron.wire.frames import unpack
from natron.wire.from_minion import DeleteFromMine, FlushMine, GetMine, MineEntry, SetMine


class Written(msgspec.Struct):
    data: dict[str, Any] = {}
    clear: bool = False


class Named(msgspec.Struct):
    fun: str


class Wanted(msgspec.Struct):
    tgt: Any
    fun: str | list[str]
    tgt_type: str = "glob"


def as_entry(value: Any) -> MineEntry:
    """Salt wraps a value that only some may read."""
    if not isinstance(value, dict) or "__saltmine_acl__" not in value:
        return {"value": value}
    readers, kind = value.get("allow_tgt"), value.get("allow_tgt_type") or "glob"
    return {"value": value.get("__data__"), "allow_tgt": readers, "allow_tgt_type": kind}


async def write(master: Master, peer: Peer, written: Written) -> bool:
    await ask(master, peer, SetMine({name: as_entry(value) for name, value in written.data.items()}, written.clear))
    return True


async def read(master: Master, peer: Peer, wanted: Wanted) -> dict[str, Any]:
    names = wanted.fun.split(",") if isinstance(wanted.fun, str) else wanted.fun
    found = await ask(master, peer, GetMine(wanted.tgt, names, wanted.tgt_type))
    values = {name: {minion: unpack(bytes(raw)) for minion, raw in each.items()} for name, each in found.items()}
    return values.get(names[0], {}) if names == [wanted.fun] else values


async def delete(master: Master, peer: Peer, named: Named) -> bool:
    await ask(master, peer, DeleteFromMine(named.fun))
    return True


async def flush(master: Master, peer: Peer, written: Written) -> bool:
    await ask(master, peer, FlushMine())
    return True
