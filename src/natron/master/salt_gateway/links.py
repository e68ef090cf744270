"""Finds out which minion each subscriber is, and then writes that minion's jobs to it alone.

A subscriber does not say who it is. It is sent a job with an id that nobody can guess, under the key that all share.
Whoever returns that job is the subscriber's minion. From then on, signing in gives the minion a publication key of its
own, and a second job under that key makes it fetch it. Only when that one is returned does the minion count as present.
"""

from __future__ import annotations

import asyncio
import itertools
import logging
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from natron.errors import LinkError, NatronError
from natron.master.core import Master
from natron.master.presence import OutgoingJob
from natron.master.salt_gateway import codec, orders, pillars
from natron.master.salt_gateway.calls import ask
from natron.master.salt_gateway.crypto import SharedKey
from natron.master.salt_gateway.identity import Identity
from natron.master.salt_gateway.sessions import PROVING_VERSION, Request, Session, Sessions
from natron.master.salt_gateway.sockets import Subscriber
from natron.node.node import Outcome
from natron.node.returns import as_return
from natron.wire.jobs import Order

log = logging.getLogger(__name__)

_PROBE_SECONDS = (10, 10, 10, 10, 20, 60, 60, 60, 60)
"""The waits after each try. Over TCP, a minion that is starting drops probes. A `salt-call` never answers."""
_MOST_SUSPECTS = 3
_ASKING_SECONDS = (3, 60)
"""The same, for whether a job is running."""


class _Answer(NamedTuple):
    request: Request
    value: Any


class _Probe(NamedTuple):
    minion_id: str | None
    answer: asyncio.Future[_Answer]


class SaltLink:
    """A subscriber whose minion is known. It is the `MinionLink` of a Salt minion."""

    def __init__(self, links: Links, subscriber: Subscriber, session: Session, greeting: _Answer) -> None:
        self.subscriber, self.session, self.peer = subscriber, session, session.peer
        self.is_proving = greeting.request.version >= PROVING_VERSION
        self.checks_signatures = greeting.value is not False
        self.is_ready = False
        self.replaced: Subscriber | None = None
        """The minion's earlier subscriber. If that were closed now, it would dial again and replace this one."""
        self.seen_running: dict[str, float] = {}
        """For each job that it has been asked about, when it last said that it runs it."""
        self.signals: dict[str, int] = {}
        """The signal that it has sent to each of its jobs, if any."""
        self._links = links

    def deliver(self, job: OutgoingJob) -> None:
        self._links.deliver(self, job.order)

    def ask_about(self, jid: str) -> None:
        self._links.ask_about(self, jid)

    def last_heard_of(self, jid: str) -> float:
        return self.seen_running.get(jid, 0)

    def close(self, error: BaseException | None = None) -> None:
        """The subscriber stays. A minion may be connected to every master, of which one at a time sends its jobs."""
        self._links.unseat(self)


class Links:
    def __init__(self, master: Master, identity: Identity, sessions: Sessions) -> None:
        self.identified: dict[str, SaltLink] = {}
        self._master, self._identity, self._sessions = master, identity, sessions
        self._probes: dict[str, _Probe] = {}
        self._asking: set[tuple[SaltLink, str]] = set()
        self._one_at_a_time = asyncio.Lock()
        self._sign_ins: deque[tuple[str, SaltLink]] = deque(maxlen=1000)
        self._serial = 0

    def attend(self, subscriber: Subscriber) -> asyncio.Task[None]:
        return self._master.spawn(self._attend(subscriber), f"Serving the Salt minion at {subscriber.address}")

    async def _attend(self, subscriber: Subscriber) -> None:
        link = None
        try:
            link = await self._identify(subscriber)
            await self._make_ready(link)
            await asyncio.Event().wait()  # Closing the subscriber cancels this.
        except TimeoutError:
            log.debug("The Salt subscriber at %s never answered", subscriber.address)
        finally:
            subscriber.close()
            if link:
                self._forget(link)

    async def _identify(self, subscriber: Subscriber) -> SaltLink:
        tries = itertools.count()

        async def send(job: dict[str, Any]) -> None:
            # A minion that has left an earlier connection open is given its own key, and cannot open the common one.
            suspects = self._signed_in_again(subscriber.address) if next(tries) else []
            for key in (*(link.session.publications for link in suspects), self._sessions.common):
                async with self._one_at_a_time:  # Each probe brings sign-ins, which must not have to wait for long.
                    await self._publish(subscriber, key, job, is_signed=True)

        answer = await self._probe(None, send, "config.get", ["sign_pub_messages"], _PROBE_SECONDS)
        if not (session := answer.request.session) or not self._sessions.is_current(session):
            raise TimeoutError
        link = SaltLink(self, subscriber, session, answer)
        if older := self.identified.get(session.peer.name):
            log.warning("The Salt minion %s has connected again, from %s", session.peer.name, subscriber.address)
            self._forget(older)
            link.replaced = older.subscriber
        self.identified[session.peer.name] = link
        subscriber.is_identified = True
        self._master.presence.expect(session.peer.name)
        return link

    def has_own_key(self, minion_id: str, address: str) -> bool:
        """Asked at each sign-in."""
        if (link := self.identified.get(minion_id)) and link.is_ready:
            self._sign_ins.append((address, link))
        return link is not None

    def _signed_in_again(self, address: str) -> list[SaltLink]:
        links = (link for source, link in reversed(self._sign_ins) if source == address)
        return [link for link in dict.fromkeys(links) if not link.subscriber.is_closed][:_MOST_SUSPECTS]

    async def _make_ready(self, link: SaltLink) -> None:
        """A minion that was already running offers its grains to nobody, so they are asked for."""
        master, session = self._master, link.session
        answer = await self._ask(link, "test.ping" if session.is_starting else "grains.items", [], _PROBE_SECONDS)
        if isinstance(answer.value, dict):
            try:
                pillars.take_grains(master, session, answer.value)
            except NatronError as error:
                log.error("Cannot take the grains of %s: %s", link.peer.name, error)
        if self.identified.get(link.peer.name) is not link:
            return
        link.is_ready = True
        self._seat(link)
        log.info("The Salt minion %s has connected from %s", link.peer.name, link.subscriber.address)
        master.keys.announce(master.keys.own[link.peer.name])

    def _seat(self, link: SaltLink) -> None:
        self._master.presence.join(link.peer.name, link)
        self._master.jobs.reconcile(link.peer.name, known=None)

    def unseat(self, link: SaltLink) -> None:
        self._master.presence.leave(link.peer.name, link)

    def _forget(self, link: SaltLink) -> None:
        if self.identified.get(link.peer.name) is link:
            del self.identified[link.peer.name]
            log.info("The Salt minion %s has disconnected", link.peer.name)
        if link.replaced:
            link.replaced.close()
        self.unseat(link)

    def drop(self, minion_ids: Iterable[str], reason: str) -> None:
        for link in [self.identified[each] for each in minion_ids if each in self.identified]:
            link.subscriber.close(LinkError(reason))
            self._forget(link)

    async def reseat(self) -> None:
        """Take over the minions whose other master has let go of them, or has fallen silent."""
        presence = self._master.presence
        if free := [link for name, link in self.identified.items() if link.is_ready and not presence.is_served(name)]:
            await self._master.store.committed()  # A master that cannot reach its store must not hold them.
            for link in free:
                if self.identified.get(link.peer.name) is link and not presence.is_served(link.peer.name):
                    self._seat(link)

    # Jobs

    def deliver(self, link: SaltLink, order: Order) -> None:
        """Nothing acknowledges a job, so it counts as begun once it is sent, and is never sent again."""
        jobs, minion_id = self._master.jobs, link.peer.name
        try:
            if not link.is_proving and not self._sessions.allows(minion_id, PROVING_VERSION - 1):
                raise LinkError("This connection is of an older protocol than the minion has proved that it speaks")
            self._send(link, orders.as_salt_job(order, minion_id))
        except NatronError as error:
            asyncio.get_running_loop().call_soon(jobs.refuse, order.jid, minion_id, str(error))
        else:
            jobs.acknowledge(minion_id, order.jid)

    def note_signals(self, minion_id: str, signals: dict[str, int]) -> None:
        """A job that is killed returns nothing. It ends here once the minion no longer lists it."""
        if signals and (link := self.identified.get(minion_id)):
            link.signals = {
                jid: each for jid, each in (link.signals | signals).items() if jid in self._master.jobs.open
            }
            for jid in signals.keys() & link.signals.keys():
                self.ask_about(link, jid)

    def ask_about(self, link: SaltLink, jid: str) -> None:
        link.seen_running = {each: when for each, when in link.seen_running.items() if each in self._master.jobs.open}
        if (link, jid) not in self._asking:
            self._asking.add((link, jid))
            self._master.spawn(self._ask_about(link, jid), f"Asking {link.peer.name} about {jid}")

    async def _ask_about(self, link: SaltLink, jid: str) -> None:
        """It is asked twice, because a job that has only just begun is not listed yet."""
        try:
            for pause in (0, _ASKING_SECONDS[0]):
                await asyncio.sleep(pause)
                if not (job := self._master.jobs.open.get(jid)) or link.peer.name not in job.waiting:
                    return
                if (await self._ask(link, "saltutil.find_job", [jid], _ASKING_SECONDS[1:])).value:
                    link.seen_running[jid] = time.monotonic()
                    return
            if job and link.peer.name in job.waiting and jid in link.signals:
                outcome = Outcome(f"{job.order.fun} was killed by signal {link.signals[jid]}", 1)
                for request in as_return(job.order, outcome, own=False, ending="killed").requests():
                    await ask(self._master, link.peer, request)
        except TimeoutError:
            pass
        finally:
            self._asking.remove((link, jid))

    # The master's own jobs

    def is_answer(self, request: Request, jid: str, value: Any) -> bool:
        """Whether a return is that of a probe, which is no part of the job history."""
        if (probe := self._probes.get(jid)) and probe.minion_id in (None, request.peer.name):
            if not probe.answer.done():
                probe.answer.set_result(_Answer(request, value))
            return True
        return orders.is_probe(jid)

    async def _ask(self, link: SaltLink, fun: str, args: list[Any], waits: Iterable[float]) -> _Answer:
        return await self._probe(link.peer.name, lambda job: self._send(link, job), fun, args, waits)

    async def _probe(
        self,
        minion_id: str | None,
        send: Callable[[dict[str, Any]], Any],
        fun: str,
        args: list[Any],
        waits: Iterable[float],
    ) -> _Answer:
        probe, jids = _Probe(minion_id, asyncio.get_running_loop().create_future()), []
        try:
            for seconds in waits:
                jids.append(jid := f"{orders.PROBE_PREFIX}{secrets.randbelow(10**19):019}")
                self._probes[jid] = probe
                await send(orders.as_salt_job(Order(jid, fun, args, user="natron"), minion_id))
                if (await asyncio.wait([probe.answer], timeout=seconds))[0]:
                    return probe.answer.result()
            raise TimeoutError
        finally:
            for jid in jids:
                del self._probes[jid]

    # Publications

    def _send(self, link: SaltLink, job: dict[str, Any]) -> asyncio.Future[Any]:
        key = link.session.publications if link.is_proving else self._sessions.common
        return self._publish(link.subscriber, key, job, link.checks_signatures)

    def _publish(
        self, subscriber: Subscriber, key: SharedKey, job: dict[str, Any], is_signed: bool
    ) -> asyncio.Future[Any]:
        """A minion drops a job whose serial is not above the last, so jobs go out in the order of these calls."""
        self._serial = max(self._serial + 1, time.time_ns() // 1000)
        signing = self._master.opts.publish_signing_algorithm
        envelope = {"enc": "aes", "load": (load := key.seal(codec.pack(job | {"serial": self._serial})))}
        if not is_signed:
            subscriber.framing.publish(codec.pack(envelope))
            (sent := asyncio.get_running_loop().create_future()).set_result(None)
            return sent

        def send(signed: asyncio.Future[bytes]) -> None:
            if not signed.cancelled():
                subscriber.framing.publish(codec.pack(envelope | {"sig": signed.result(), "sig_algo": signing}))

        (signed := self._identity.work(self._identity.key.sign, load, signing)).add_done_callback(send)
        return signed
