"""What a minion says about its jobs. See `natron.wire.jobs`."""

from __future__ import annotations

from collections.abc import Awaitable

from natron.master import returns
from natron.master.core import Master
from natron.master.peers import Peer
from natron.wire.jobs import JobPart, JobProgress, JobReturn, JobStarted


def started(master: Master, peer: Peer, request: JobStarted) -> None:
    master.jobs.acknowledge(peer.name, request.jid)


def progress(master: Master, peer: Peer, request: JobProgress) -> None:
    master.jobs.acknowledge(peer.name, request.jid)
    master.jobs.relay(peer.name, request.jid, request.events)


def part(master: Master, peer: Peer, request: JobPart) -> None:
    _parts(master, peer).add(request.jid, request.redacted, request.index, request.data)


def finish(master: Master, peer: Peer, request: JobReturn) -> Awaitable[None]:
    return returns.receive(master, peer.name, request.result, _parts(master, peer))


def _parts(master: Master, peer: Peer) -> returns.Parts:
    peer.parts = peer.parts or returns.Parts(master.spool_folder)
    return peer.parts
