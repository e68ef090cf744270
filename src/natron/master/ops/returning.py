"""What a minion says about its jobs. See `natron.wire.jobs`."""

from __future__ import annotations

from collections.abc import Awaitable
from typing import Any

from natron.master import returns
from natron.master.core import Master
from natron.master.peers import Peer
from natron.wire.checking import Jid
from natron.wire.jobs import Result


def started(master: Master, peer: Peer, jid: Jid) -> None:
    master.jobs.acknowledge(peer.name, jid)


def progress(master: Master, peer: Peer, jid: Jid, events: list[Any]) -> None:
    master.jobs.acknowledge(peer.name, jid)
    master.jobs.relay(peer.name, jid, events)


def part(master: Master, peer: Peer, jid: Jid, redacted: bool, index: int, data: bytes) -> None:
    _parts(master, peer).add(jid, redacted, index, data)


def finish(master: Master, peer: Peer, result: Result) -> Awaitable[None]:
    return returns.receive(master, peer.name, result, _parts(master, peer))


def _parts(master: Master, peer: Peer) -> returns.Parts:
    peer.parts = peer.parts or returns.Parts(master.spool_folder)
    return peer.parts
