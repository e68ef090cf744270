"""The client for code with no event loop."""

from __future__ import annotations

import os
from collections.abc import Generator, Sequence
from typing import Any, Self, Unpack

from natron.client import _values as values
from natron.client._values import Arguments, Event, JobOptions, Keywords, Result, Started, Target, Update
from natron.wire.blocking import local_link
from natron.wire.fleet import CallWheel, Fleet, JobFields, MatchMinions, RunJob, StartJob
from natron.wire.from_operator import GetEventCursor, LogIn, RunRunner


class Client:
    """It has the rights of the user who runs it or, given a token, that token's. Threads may share one."""

    def __init__(self, config_dir: str | os.PathLike[str] | None = None, *, token: str | None = None) -> None:
        self._link = local_link(values.socket_of(config_dir), "master")
        self._fleet = Fleet(self._link, values.bearer(token))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._link.close()

    def login(self, eauth: str, username: str, password: str) -> str:
        """Go on as this user of an `external_auth` system. Gives the token, which the REST API takes too."""
        token = self._link.ask(LogIn(eauth, username, password))["token"]
        self._fleet = Fleet(self._link, values.bearer(token))
        return token

    def minions(self, target: Target = "*", *, target_type: str | None = None) -> dict[str, bool]:
        """The accepted minions that match, and whether each is connected. Nothing is sent to them."""
        return self._fleet.ask(MatchMinions(*values.targeting(target, target_type)))

    def run(
        self,
        target: Target,
        function: str,
        args: Arguments = (),
        kwargs: Keywords = None,
        **options: Unpack[JobOptions],
    ) -> dict[str, Result]:
        """Run a job, and wait until it has ended on every target."""
        updates = self._updates(values.job(target, function, args, kwargs, options))
        return {each.minion: each for each in updates if isinstance(each, Result)}

    def stream(
        self,
        target: Target,
        function: str,
        args: Arguments = (),
        kwargs: Keywords = None,
        **options: Unpack[JobOptions],
    ) -> Generator[Update, None, None]:
        """Run a job when iteration starts, and give its news as it comes. Leaving early stops only further batches."""
        return self._updates(values.job(target, function, args, kwargs, options) | {"progress": True})

    def _updates(self, job: JobFields) -> Generator[Update, None, None]:
        update = None
        for update in self._fleet.updates(RunJob(job)):
            yield values.public(update)
        if update is None:
            raise values.no_match(job)

    def start(
        self,
        target: Target,
        function: str,
        args: Arguments = (),
        kwargs: Keywords = None,
        **options: Unpack[JobOptions],
    ) -> Started:
        """Start a job and leave it running."""
        job = values.job(target, function, args, kwargs, options)
        return values.started(job, self._fleet.ask(StartJob(job)))

    def follow(self, jid: str) -> Generator[Update, None, None]:
        """A job's results so far, then its news until it ends. Secrets are masked, as in the job history."""
        for update in self._fleet.watch(jid, progress=True):
            yield values.public(update)

    def runner(self, function: str, args: Arguments = (), kwargs: Keywords = None) -> Any:
        """What a runner returns. If it raises, so does this, with `CommandError`."""
        return values.runner_value(self._fleet.ask(RunRunner(function, *values.arguments(args, kwargs))))

    def wheel(self, function: str, args: Arguments = (), kwargs: Keywords = None) -> Any:
        """What a wheel function, such as `key.accept`, returns."""
        return self._fleet.ask(CallWheel(function, *values.arguments(args, kwargs)))

    def last_event_id(self) -> int:
        """Take this before starting something, and read from it afterwards, to miss none of its events."""
        return self._fleet.ask(GetEventCursor())

    def events(
        self, tags: str | Sequence[str] = "*", *, after: int | None = None, timeout: float | None = None
    ) -> Generator[Event, None, None]:
        """Events whose tags match a glob, from the id `after` or else from when iteration starts, for `timeout` s."""
        for event in self._fleet.events(values.patterns(tags), after=after, timeout=timeout):
            yield Event(id=event.id, tag=event.tag, data=event.data)
