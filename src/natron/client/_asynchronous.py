"""The client for asyncio."""

from __future__ import annotations

import os
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Any, Self, Unpack

from natron.client import _values as values
from natron.client._values import Arguments, Event, JobOptions, Keywords, Result, Started, Target, Update
from natron.wire.asynchronous import AsyncFleet, AsyncLink
from natron.wire.fleet import CallWheel, JobFields, MatchMinions, ReadEvents, RunJob, StartJob, WatchJob
from natron.wire.frames import unpack
from natron.wire.from_operator import GetEventCursor, LogIn, RunRunner


class AsyncClient:
    """`Client` for asyncio, with the same methods. The tasks of one event loop may share one."""

    def __init__(self, config_dir: str | os.PathLike[str] | None = None, *, token: str | None = None) -> None:
        self._link = AsyncLink(values.socket_of(config_dir))
        self._fleet = AsyncFleet(self._link, values.bearer(token))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        self._link.close()

    async def login(self, eauth: str, username: str, password: str) -> str:
        session = await AsyncFleet(self._link).ask(LogIn(eauth, username, password))
        self._fleet = AsyncFleet(self._link, values.bearer(session["token"]))
        return session["token"]

    async def minions(self, target: Target = "*", *, target_type: str | None = None) -> dict[str, bool]:
        return await self._fleet.ask(MatchMinions(*values.targeting(target, target_type)))

    async def run(
        self,
        target: Target,
        function: str,
        args: Arguments = (),
        kwargs: Keywords = None,
        **options: Unpack[JobOptions],
    ) -> dict[str, Result]:
        updates = self._updates(values.job(target, function, args, kwargs, options))
        return {each.minion: each async for each in updates if isinstance(each, Result)}

    def stream(
        self,
        target: Target,
        function: str,
        args: Arguments = (),
        kwargs: Keywords = None,
        **options: Unpack[JobOptions],
    ) -> AsyncGenerator[Update, None]:
        return self._updates(values.job(target, function, args, kwargs, options) | {"progress": True})

    async def _updates(self, job: JobFields) -> AsyncGenerator[Update, None]:
        update = None
        async with aclosing(self._fleet.updates(RunJob(job))) as updates:
            async for update in updates:
                yield values.public(update)
        if update is None:
            raise values.no_match(job)

    async def start(
        self,
        target: Target,
        function: str,
        args: Arguments = (),
        kwargs: Keywords = None,
        **options: Unpack[JobOptions],
    ) -> Started:
        job = values.job(target, function, args, kwargs, options)
        return values.started(job, await self._fleet.ask(StartJob(job)))

    async def follow(self, jid: str) -> AsyncGenerator[Update, None]:
        async with aclosing(self._fleet.updates(WatchJob(jid, progress=True))) as updates:
            async for update in updates:
                yield values.public(update)

    async def runner(self, function: str, args: Arguments = (), kwargs: Keywords = None) -> Any:
        return values.runner_value(await self._fleet.ask(RunRunner(function, *values.arguments(args, kwargs))))

    async def wheel(self, function: str, args: Arguments = (), kwargs: Keywords = None) -> Any:
        return await self._fleet.ask(CallWheel(function, *values.arguments(args, kwargs)))

    async def last_event_id(self) -> int:
        return await self._fleet.ask(GetEventCursor())

    async def events(
        self, tags: str | Sequence[str] = "*", *, after: int | None = None, timeout: float | None = None
    ) -> AsyncGenerator[Event, None]:
        async with aclosing(self._fleet.follow(ReadEvents(values.patterns(tags), after, timeout=timeout))) as pages:
            async for page in pages:
                for event_id, tag, data in page:
                    yield Event(id=event_id, tag=tag, data=unpack(data))
