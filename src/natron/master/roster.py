"""What the master knows about its minions: their grains and pillar, and whom a target names."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import logging
import signal
import threading
import time
from collections.abc import Collection, Iterator
from typing import Any, Literal, NamedTuple, get_args

from natron.config import Config
from natron.errors import LimitError, LinkError
from natron.master.expected import Expected
from natron.master.feed import Feed
from natron.master.keys import KeyRing
from natron.master.presence import Presence
from natron.store import minions as stored
from natron.store.database import Store
from natron.store.schema import minion_data
from natron.target.matchers import Matcher, compile_target
from natron.wire.frames import pack, unpack
from natron.wire.grains import MAX_GRAINS

log = logging.getLogger(__name__)

Kind = Literal["grains", "pillar", "protocol", "retired", "pillarenvs"]
"""The last two are the version of its protocol that a Salt minion speaks, and the key that an adoption traded in."""
MAX_MATCH_SECONDS = 2
_LARGEST_SHARED = 16 << 10


class Cached(NamedTuple):
    data: dict[str, Any]
    """Values are shared between minions: never change them."""
    digest: bytes
    updated: float


class Matched(NamedTuple):
    minions: list[str]
    unknown: list[str]
    """Ids that a list names, but that have no accepted key."""


_EMPTY = Cached({}, b"", 0)
_unpack_shared = functools.lru_cache(4096)(unpack)


def _cached(packed: bytes, updated: float) -> Cached:
    """Most grains and pillar values are alike across a fleet, so equal ones are kept once."""
    data = {}
    for key, value in unpack(packed).items():
        small = len(packed_value := pack(value)) <= _LARGEST_SHARED
        data[key] = _unpack_shared(packed_value) if small else value
    return Cached(data, digest_of(packed), updated)


def digest_of(packed: bytes) -> bytes:
    return hashlib.blake2b(packed, digest_size=16).digest()


class Roster:
    def __init__(self, opts: Config, store: Store, keys: KeyRing, presence: Presence, feed: Feed) -> None:
        self.cached: dict[str, dict[str, Cached]] = {kind: {} for kind in get_args(Kind)}
        self.rendering = Expected()
        """Minions that have logged in, and whose pillar is on its way."""
        self._for_targets: dict[str, dict[str, Cached]] = {kind: {} for kind in self.cached}
        """As `cached`, with what has been cleared from it: clearing a cache must not change whom a target names."""
        self._opts, self._store, self._keys, self._feed = opts, store, keys, feed
        self._arriving = presence.arriving
        keys.forget_data = self.forget
        keys.on_revoked.append(self._expect_no_more)
        self._data_news = feed.topic("data", self._keep)
        self._forgotten_news = feed.topic("forgotten", self._drop)

    async def load(self) -> None:
        loaded: dict[str, dict[str, Cached]] = {kind: {} for kind in self.cached}

        def take(minion_id: str, kind: str, packed: bytes, updated: float) -> None:
            try:
                loaded[kind][minion_id] = _cached(packed, updated)
            except (LinkError, AttributeError, KeyError):
                log.error("The copy of %s's %s in %s is damaged, and is left out", minion_id, kind, self._store.name)

        await self._store.read(stored.each_cached, take)
        self.cached = loaded
        for kind, entries in loaded.items():
            self._for_targets[kind] |= entries

    def data(self, kind: Kind, minion_id: str) -> dict[str, Any]:
        return self._for_targets[kind].get(minion_id, _EMPTY).data

    def digest(self, kind: Kind, minion_id: str) -> bytes:
        """That of what is cached, or nothing."""
        return self.cached[kind].get(minion_id, _EMPTY).digest

    def remember(self, kind: Kind, minion_id: str, packed: bytes) -> bool:
        """Keep a minion's grains or masked pillar for targeting, and say whether they changed."""
        if kind == "grains" and len(packed) > MAX_GRAINS:
            raise LimitError(f"Grains of {len(packed)} bytes are over the limit of {MAX_GRAINS >> 20} MiB")
        if minion_id not in self._keys.accepted or digest_of(packed) == self.digest(kind, minion_id):
            return False
        now = time.time()
        self._keep(self._feed.name, kind, minion_id, packed, now)
        self._store.put(minion_data, {"minion_id": minion_id, "kind": kind, "data": packed, "updated": now})
        self._data_news.tell(kind, minion_id, packed, now)
        return True

    def _keep(self, sender: str, kind: str, minion_id: str, packed: bytes, updated: float) -> None:
        self.cached[kind][minion_id] = self._for_targets[kind][minion_id] = _cached(packed, updated)

    def forget(
        self,
        minion_ids: Collection[str],
        kinds: Collection[str] = (*get_args(Kind), "mine"),
        is_clearing: bool = False,
    ) -> None:
        self._drop(self._feed.name, minion_ids, kinds, is_clearing)
        self._store.change(stored.forget, minion_ids, kinds).cancel()  # The write goes ahead with nobody waiting.
        self._forgotten_news.tell(minion_ids, kinds, is_clearing)

    def _drop(self, sender: str, minion_ids: Collection[str], kinds: Collection[str], is_clearing: bool) -> None:
        for kind in self.cached.keys() & set(kinds):
            for minion_id in minion_ids:
                self.cached[kind].pop(minion_id, None)
                if not is_clearing:
                    self._for_targets[kind].pop(minion_id, None)

    def _expect_no_more(self, minion_ids: list[str]) -> None:
        for minion_id in minion_ids:
            self._arriving.discard(minion_id)
            self.rendering.discard(minion_id)

    def match(self, tgt: Any, tgt_type: str = "glob", delimiter: str = ":", *, trusted: bool = True) -> Matched:
        """The accepted minions that a target names. Untrusted callers get no patterns to guess pillar values with."""
        return self.resolve(self.compile(tgt, tgt_type, delimiter, trusted), tgt_type, self._keys.accepted)

    async def match_when_known(self, tgt: Any, tgt_type: str, delimiter: str) -> Matched:
        return await self.resolve_when_known(self.compile(tgt, tgt_type, delimiter, trusted=True), tgt_type)

    async def resolve_when_known(self, matcher: Matcher, tgt_type: str, only: set[str] | None = None) -> Matched:
        """As `resolve`, once the grains or pillars that the target reads, and that are on their way, have come.

        Without them a target would miss a new minion, and a negated one would take it by mistake.
        """
        among = self._keys.accepted if only is None else only & self._keys.accepted
        if matcher.needs_grains or matcher.needs_pillar:
            known = self._for_targets["pillar" if matcher.needs_pillar else "grains"]
            unknown = [each for each in self._arriving if each not in known and each in among]
            rendering = [each for each in self.rendering if each in among] if matcher.needs_pillar else []
            if unknown or rendering:
                among = set(among)  # Those accepted during the wait are unknown too.
                await self._arriving.wait_for(unknown)
                await self.rendering.wait_for([*unknown, *rendering] if matcher.needs_pillar else ())
                among &= self._keys.accepted
        return self.resolve(matcher, tgt_type, among)

    def compile(self, tgt: Any, tgt_type: str, delimiter: str, trusted: bool) -> Matcher:
        if not trusted:
            exact = {"pillar": "pillar_exact", "pillar_pcre": "pillar_exact", "compound": "compound_pillar_exact"}
            tgt_type = exact.get(tgt_type, tgt_type)
        with _time_limit():
            return compile_target(tgt, tgt_type, nodegroups=self._opts.nodegroups, delimiter=delimiter)

    def resolve(self, matcher: Matcher, tgt_type: str, among: set[str]) -> Matched:
        if matcher.ids is not None:
            return Matched(sorted(matcher.ids & among), sorted(matcher.ids - among) * (tgt_type == "list"))
        grains, pillar = self._for_targets["grains"], self._for_targets["pillar"]
        with _time_limit():
            found = [
                each for each in among if matcher(each, grains.get(each, _EMPTY).data, pillar.get(each, _EMPTY).data)
            ]
        return Matched(sorted(found), [])


@contextlib.contextmanager
def _time_limit() -> Iterator[None]:
    """A regular expression can take for ever, and only a signal interrupts one."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def give_up(*_: object) -> None:
        raise LimitError(f"The target took over {MAX_MATCH_SECONDS} seconds to match", hint="Simplify its patterns")

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, MAX_MATCH_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
