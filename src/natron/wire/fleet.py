"""Runs jobs through a master and reads their returns, for commands, runners and peers."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NotRequired, Required, TypedDict, cast

from natron.errors import LimitError, LinkError
from natron.ports import Link, Operation, Stream
from natron.wire.frames import pack, unpack
from natron.wire.summary import Asked, Summary, summarise

if TYPE_CHECKING:
    from natron.wire.checking import Jid, Seconds

UNANSWERED = ("offline", "timed out")
"""The states of a target that sent nothing back."""
REACTOR_USER = "Reactor:"
"""How the name of the user begins, for whatever a reaction starts."""
SAVE_IS_OPTIONAL = "save_is_optional"
"""In the metadata of `state.plan save=True`: a minion that cannot keep a plan still shows one, with no id."""
_LARGEST_KEPT = 4 << 20


class Started(NamedTuple):
    """A job has been stored and sent. A run in batches has one for each job that it starts."""

    jid: str
    minions: list[str]


class Progress(NamedTuple):
    """A minion has begun the job (`events` is empty), or reports from within it."""

    jid: str
    minion: str
    events: list[Any]


class Return(NamedTuple):
    """How one target ended: done, failed, offline, timed out, crashed or killed."""

    jid: str
    minion: str
    state: str
    retcode: int
    out: str | None
    value: Any
    packed_summary: bytes | None = None

    @property
    def summary(self) -> Summary:
        """What came of it, as the master or `summarised` has worked out."""
        if self.packed_summary is None:
            return summarise(Asked(), self.state, self.retcode, self.value)
        return Summary.from_fields(unpack(self.packed_summary))

    def summarised(self, fun: str, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None) -> Return:
        """With its summary, for a return that has not come through a master."""
        asked = Asked.of(self.jid, {"fun": fun, "arg": salt_arguments(args, kwargs)})
        return self._replace(packed_summary=pack(summarise(asked, self.state, self.retcode, self.value)))

    @property
    def answered(self) -> bool:
        return self.state not in UNANSWERED


class Event(NamedTuple):
    id: int
    tag: str
    data: dict[str, Any]


Update = Started | Progress | Return
Page = list[list[Any]]
"""Some updates, as `UpdateReader` decodes them."""


class JobFields(TypedDict, total=False):
    """A job as a caller asks for it. The master's `JobRequest` has the meanings, defaults and limits."""

    tgt: Required[Any]
    fun: Required[str]
    args: Sequence[Any]
    kwargs: dict[str, Any]
    tgt_type: str
    delimiter: str
    returner: str
    metadata: dict[str, Any]
    timeout: float | None
    gather_job_timeout: float | None
    progress: bool
    subset: int | None
    batch: int | str | None
    batch_wait: float
    failhard: bool
    stages: dict[str, Any]


class JobRecord(TypedDict):
    """A stored job, with the field names of Salt's `salt/job/JID/new` event."""

    jid: str
    created: float
    fun: str | list[str]
    arg: list[Any]
    tgt: Any
    tgt_type: str
    user: str
    eauth: NotRequired[str]
    metadata: NotRequired[dict[str, Any]]


class JobStanding(JobRecord):
    """With how each target stands, and for each on which it is undone, by which job and whether in whole."""

    states: dict[str, str]
    undos: dict[str, tuple[str, bool]]


class MatchMinions(Operation[dict[str, bool]], op="minions.match"):
    """Whether each minion that a target names is connected. A user hears only of those that they may ping."""

    tgt: Any
    tgt_type: str = "glob"
    delimiter: str = ":"
    wait: bool = False
    """Give those that are about to log in the time to."""


class RunJob(Stream[Page], op="jobs.run"):
    job: JobFields


class StartJob(Operation[tuple[str, list[str]] | None], op="jobs.start"):
    """The job's id and targets, or None if nothing matched."""

    job: JobFields


class Proceed(Operation[None], op="jobs.proceed"):
    """Begins the next batch of one's own roll-out, unless it has ended."""

    jid: str


class WatchJob(Stream[Page], op="jobs.watch"):
    jid: str
    progress: bool = False


class ReadResults(Stream[Page], op="jobs.results"):
    jid: str
    minion: str | None = None


class GetJob(Operation[JobStanding | None], op="jobs.get"):
    jid: str


class ReadEvents(Stream[Sequence[tuple[int, str, bytes]]], op="events.read"):
    """Pages of events, each with its id, tag and packed data."""

    patterns: list[str]
    after: int | None = None
    follow: bool = True
    timeout: Seconds | None = None


class EndRunner(Operation[None], op="runner.end"):
    jid: Jid
    value: bytes
    retcode: int
    out: str | None


class CallWheel(Operation[Any], op="wheel.call"):
    fun: str
    args: Sequence[Any]
    kwargs: dict[str, Any]
    jid: Jid | None = None
    secrets: Sequence[str] = ()


class UpdateReader:
    """Decodes a job's stream. A return's summary, and the parts of a large value, come just before it."""

    def __init__(self) -> None:
        self._parts = bytearray()
        self._summary: bytes | None = None

    def read(self, page: Page) -> Iterator[Update]:
        for kind, *fields in page:
            if kind == "return":
                jid, minion, state, retcode, out, tail = fields
                self._parts += tail
                try:
                    value = unpack(self._parts)
                except LinkError as error:
                    state, retcode, out, value = "failed", 1, None, f"The minion's return cannot be read. {error}"
                    self._summary = None
                summary, self._summary, self._parts = self._summary, None, bytearray()
                yield Return(jid, minion, state, retcode, out, value, summary)
            elif kind == "summary":
                self._summary = fields[0]
            elif kind == "part":
                self._parts += fields[0]
            elif kind == "started":
                yield Started(*fields)
            elif kind == "progress":
                yield Progress(*fields)


def read_updates(pages: Iterable[Page]) -> Generator[Update, None, None]:
    reader = UpdateReader()
    for page in pages:
        yield from reader.read(page)


def only_returns(updates: Iterable[Update]) -> Iterator[Return]:
    return (update for update in updates if isinstance(update, Return))


def salt_arguments(args: Sequence[Any], kwargs: dict[str, Any] | None) -> list[Any]:
    """Arguments as Salt's events and job records show them."""
    return [*args, {"__kwarg__": True, **kwargs}] if kwargs else list(args)


def split_arguments(arguments: Sequence[Any]) -> tuple[list[Any], dict[str, Any]]:
    """The reverse of `salt_arguments`."""
    args, kwargs = [], {}
    for argument in arguments:
        if isinstance(argument, dict) and argument.get("__kwarg__"):
            kwargs.update({key: value for key, value in argument.items() if key != "__kwarg__"})
        else:
            args.append(argument)
    return args, kwargs


def for_returners(config: str | None, kwargs: Any) -> dict[str, Any]:
    """The metadata by which a job overrides its returners' settings."""
    return {key: value for key, value in (("ret_config", config), ("ret_kwargs", kwargs)) if value}


def _job(tgt: Any, fun: str, args: Sequence[Any], options: dict[str, Any]) -> JobFields:
    return cast(JobFields, {"tgt": tgt, "fun": fun, "args": list(args), **options})


class Fleet(Link):
    """The master's operations over a link. `acting_as` names the user whom a trusted program acts for."""

    def __init__(self, link: Link, acting_as: Mapping[str, object] | None = None) -> None:
        self._link = link
        self._identity = {"acting_as": acting_as} if acting_as else {}

    @property
    def is_logged_in(self) -> bool:
        """Whether requests carry a token, and so have its permissions and not the process's."""
        return "token" in self._identity.get("acting_as", ())

    def request(self, op: str, /, **params: Any) -> Any:
        return self._link.request(op, **params, **self._identity)

    def stream(self, op: str, /, **params: Any) -> Iterator[Any]:
        return self._link.stream(op, **params, **self._identity)

    def targets(self, tgt: Any, tgt_type: str = "glob", delimiter: str = ":", *, wait: bool = False) -> dict[str, bool]:
        """The accepted minions that match, and whether each is connected. `wait` allows for logins that are due."""
        return self.ask(MatchMinions(tgt, tgt_type, delimiter, wait))

    def updates(self, stream: Stream[Page]) -> Generator[Update, None, None]:
        return read_updates(self.follow(stream))

    def run(self, tgt: Any, fun: str, args: Sequence[Any] = (), **options: Any) -> Iterator[Update]:
        """Run a job and follow it until every target has ended. Options are those of `JobFields`."""
        return self.updates(RunJob(_job(tgt, fun, args, options)))

    def returns(self, tgt: Any, fun: str, args: Sequence[Any] = (), **options: Any) -> dict[str, Return]:
        return {each.minion: each for each in only_returns(self.run(tgt, fun, args, **options))}

    def start(self, tgt: Any, fun: str, args: Sequence[Any] = (), **options: Any) -> Started | None:
        """Start a job and leave it running. None if no minion matched."""
        started = self.ask(StartJob(_job(tgt, fun, args, options)))
        return Started(*started) if started else None

    def watch(self, jid: str, *, progress: bool = False) -> Iterator[Update]:
        """A job's stored returns, then the rest as they come."""
        return self.updates(WatchJob(jid, progress))

    def stored(self, jid: str) -> Iterator[Return]:
        return only_returns(self.updates(ReadResults(jid)))

    def events(self, patterns: Sequence[str] = ("*",), **options: Any) -> Iterator[Event]:
        """Events from now on, or from the id `after`. `follow=False` stops at the end, and `timeout` in time."""
        for page in self.follow(ReadEvents(patterns=list(patterns), **options)):
            for event_id, tag, data in page:
                yield Event(event_id, tag, unpack(data))

    def end_runner(self, jid: str, value: Any, retcode: int, out: str | None) -> None:
        """Record how a runner ended. Its caller has the answer, so a master that cannot is no failure."""
        with contextlib.suppress(LinkError, LimitError):
            kept = pack(value)
            kept = kept if len(kept) <= _LARGEST_KEPT else pack("VALUE_TRIMMED")
            self.ask(EndRunner(jid, value=kept, retcode=retcode, out=out))

    def wheel(self, fun: str, /, *args: Any, **kwargs: Any) -> Any:
        return self.ask(CallWheel(fun, args, kwargs))


def local_fleet(socket_path: str) -> Fleet:
    """The master of this machine, as the person who runs a command. Under sudo, jobs carry that person's name."""
    from natron.wire.blocking import local_link

    person = os.environ.get("SUDO_USER")
    return Fleet(local_link(socket_path, "master"), {"user": person, "sudo": True} if person else None)
