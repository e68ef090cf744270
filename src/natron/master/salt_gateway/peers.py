"""Jobs and runners that a Salt minion starts, as far as `peer` and `peer_run` allow."""

from __future__ import annotations

import asyncio
import contextlib
import time
from typing import Any, NamedTuple

import msgspec

from natron.data.arguments import parse_arguments
from natron.errors import LimitError
from natron.master.core import Master
from natron.master.operations import perform
from natron.master.peers import Peer
from natron.master.salt_gateway.calls import ask
from natron.master.watchers import Pages
from natron.wire.fleet import Return, Started, UpdateReader
from natron.wire.from_minion import RunAsPeer
from natron.wire.from_operator import RunRunnerAsPeer

_LONGEST_WAIT = 3600
_KEPT_SECONDS = 60
"""How long past its own time-out a minion may still ask for the returns."""
_MOST_JOBS = 256
_RUNNER_SECONDS = 55
"""After a minute the minion would ask again, and so start the runner a second time."""


class Call(msgspec.Struct):
    fun: str | list[str]
    arg: list[Any] = []
    no_parse: list[str] = []

    @property
    def name(self) -> str:
        return self.fun if isinstance(self.fun, str) else ",".join(self.fun)


class Publication(Call, kw_only=True):
    tgt: Any
    tgt_type: str = "glob"
    ret: str = ""
    tmo: float = 5


class Polled(msgspec.Struct):
    jid: str


class _Followed(NamedTuple):
    returns: dict[str, Return]
    until: float


class PeerJobs:
    def __init__(self, master: Master) -> None:
        self._master = master
        self._followed: dict[str, dict[str, _Followed]] = {}

    async def publish(self, peer: Peer, asked: Publication) -> dict[str, Any]:
        if len(self._followed.get(peer.name, ())) >= _MOST_JOBS:
            raise LimitError(f"{peer.name} is already waiting for {_MOST_JOBS} jobs")
        args, kwargs = parse_arguments(asked.arg, asked.no_parse)
        if "," in asked.name and not args:
            args = [[] for _ in asked.name.split(",")]
        job = {"tgt": asked.tgt, "tgt_type": asked.tgt_type, "fun": asked.name, "args": args, "kwargs": kwargs}
        pages: Pages = perform(self._master, peer, RunAsPeer.op, vars(RunAsPeer(job | {"returner": asked.ret})))
        reader = UpdateReader()
        updates = list(reader.read(await anext(pages, [])))
        if not (started := next((each for each in updates if isinstance(each, Started)), None)):
            await pages.aclose()
            return {}
        seconds = min(max(0, asked.tmo), _LONGEST_WAIT) + _KEPT_SECONDS
        returns = {each.minion: each for each in updates if isinstance(each, Return)}
        followed = _Followed(returns, time.monotonic() + seconds)
        self._followed.setdefault(peer.name, {})[started.jid] = followed
        self._master.spawn(self._follow(peer.name, started.jid, followed, reader, pages), "Following a peer's job")
        return {"jid": started.jid, "minions": started.minions}

    async def _follow(self, minion_id: str, jid: str, followed: _Followed, reader: UpdateReader, pages: Pages) -> None:
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(followed.until - time.monotonic()), contextlib.aclosing(pages):
                    async for page in pages:
                        followed.returns.update({e.minion: e for e in reader.read(page) if isinstance(e, Return)})
            await asyncio.sleep(followed.until - time.monotonic())
        finally:
            del self._followed[minion_id][jid]

    async def returns(self, peer: Peer, polled: Polled) -> dict[str, Any]:
        """Only of a job that this minion started."""
        followed = self._followed.get(peer.name, {}).get(polled.jid)
        answered = [each for each in followed.returns.values() if each.answered] if followed else []
        return {each.minion: {"ret": each.value} | ({"out": each.out} if each.out else {}) for each in answered}

    async def run(self, peer: Peer, call: Call) -> Any:
        args, kwargs = parse_arguments(call.arg, call.no_parse)
        value, *_ = await ask(self._master, peer, RunRunnerAsPeer(call.name, args, kwargs, wait=_RUNNER_SECONDS))
        return value
