"""The returners' outbox."""

from __future__ import annotations

from natron.master.core import Master
from natron.master.peers import Peer
from natron.wire.control import GetReturnerFaults, RetryReturners


def faults(master: Master, peer: Peer, request: GetReturnerFaults) -> dict[str, str | None]:
    return master.forwarder.faults() if master.forwarder else {}


def retry(master: Master, peer: Peer, request: RetryReturners) -> None:
    if master.forwarder:
        master.forwarder.retry_now()
