"""Carries returns to the master, and keeps trying until it has stored each."""

from __future__ import annotations

import asyncio
import logging

import msgspec

from natron.data.backoff import Backoff
from natron.errors import ArgumentError, LimitError, LinkError, NatronError, RefusedError, ThrottledError
from natron.minion.spool import Spool
from natron.minion.uplink import Uplink
from natron.node.node import Outcome
from natron.node.returns import Return, as_return
from natron.wire.jobs import Order

log = logging.getLogger(__name__)

MAX_WAITING = 10_000
"""Past this many undelivered returns, the oldest of the minion's own (scheduled) jobs are dropped."""
_AT_ONCE = 8
_SYNC_AFTER = 0.5


class ReturnSender:
    def __init__(self, uplink: Uplink, spool: Spool) -> None:
        self.waiting: dict[str, asyncio.Task[None]] = {}
        self._own: dict[str, None] = {}
        self._uplink = uplink
        self._spool = spool
        self._slots = asyncio.Semaphore(_AT_ONCE)

    def send(self, returned: Return, *, spooled: bool) -> None:
        jid = returned.heading.jid
        if len(self.waiting) >= MAX_WAITING and self._own:
            oldest = next(iter(self._own))
            log.warning("Over %s returns wait for the master: dropping the oldest scheduled job's", MAX_WAITING)
            self.waiting[oldest].cancel()
            self._forget(oldest, spooled=True)
        if returned.heading.origin:
            self._own[jid] = None
        self.waiting[jid] = asyncio.create_task(self._deliver(returned, spooled))

    async def _deliver(self, returned: Return, spooled: bool) -> None:
        jid = returned.heading.jid
        sync = asyncio.get_running_loop().call_later(_SYNC_AFTER, self._spool.sync, jid) if spooled else None
        backoff, is_stand_in = Backoff(0.25, 30), False
        while True:
            try:
                async with self._slots:
                    connection = await self._uplink.wait_until_up()
                    for request in returned.requests():
                        await connection.ask(request)
                break
            except ThrottledError:
                pass
            except (ArgumentError, LimitError, OSError, RefusedError) as error:
                if is_stand_in:
                    break
                kept = self._spool.set_aside(jid) if spooled else None
                reason = f"{error}{f'. The minion keeps it as {kept}' if kept else ''}"
                log.error("The return of job %s cannot be delivered: %s", jid, reason)
                returned, is_stand_in = _explanation(returned, reason), True
            except NatronError as error:
                if not isinstance(error, LinkError):
                    log.warning("The master cannot store returns for now: %s", error)
            await asyncio.sleep(backoff.next_pause())
        if sync:
            sync.cancel()
        self._forget(jid, spooled)

    def _forget(self, jid: str, spooled: bool) -> None:
        del self.waiting[jid]
        self._own.pop(jid, None)
        if spooled:
            self._spool.forget(jid)


def _explanation(returned: Return, reason: str) -> Return:
    """What to send in place of a return that cannot be sent."""
    if origin := returned.heading.origin:  # Its arguments may be what is too large.
        origin = msgspec.structs.replace(origin, args=[], kwargs={})
    outcome = Outcome(f"The job ran, but its return cannot be delivered: {reason}", 1)
    return as_return(origin or Order(returned.heading.jid, ""), outcome, own=origin is not None)
