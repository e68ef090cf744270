"""What commands, runners and the API ask of the master on their machine, beyond the jobs of `wire.fleet`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypedDict

from natron.ports import Operation, Stream

if TYPE_CHECKING:
    from natron.wire.checking import Jid, Lifetime, Password, ShortText
    from natron.wire.fleet import JobRecord  # noqa: F401

CacheKind = Literal["grains", "pillar", "mine"]


class CheckHealth(Operation[None], op="health"): ...


# Jobs


class ListJobs(Stream["JobRecord"], op="jobs.list"):
    """Every job below the id `before`, newest first."""

    before: str = "9" * 20


class ListOpenJobs(Operation[list[str]], op="jobs.open"): ...


class TallyJobs(Operation[dict[str, dict[str, int]]], op="jobs.tally"):
    jids: list[str]


class TallyUndone(TallyJobs, op="jobs.undone"):
    """For each of these jobs that has been taken back, on how many minions, and whether in whole."""


class ListStateRuns(Operation[list[dict[str, Any]]], op="jobs.runs_on"):
    """A minion's latest real state runs, newest first."""

    minion: str
    limit: int


class HaltJob(Operation[None], op="jobs.halt"):
    jid: str


# Runners


class RunRunner(Operation[Sequence[Any]], op="runner.run"):
    """The fields of the runner's `Outcome`."""

    fun: str
    args: list[Any]
    kwargs: dict[str, Any]
    jid: Jid | None = None
    wait: float | None = None
    secrets: Sequence[str] = ()


class RunRunnerAsPeer(RunRunner, op="peer.runner"):
    """The same, when a minion asks."""


class RunnerStarted(TypedDict):
    jid: str
    tag: str


class StartRunner(Operation[RunnerStarted], op="runner.start"):
    fun: str
    args: list[Any]
    kwargs: dict[str, Any]
    secrets: Sequence[str] = ()


class RunnerRecorded(TypedDict):
    jid: str
    user: str


class BeginRunner(Operation[RunnerRecorded | None], op="runner.begin"):
    """Records a runner that the caller runs itself."""

    jid: Jid
    fun: str
    args: list[Any]
    kwargs: dict[str, Any]
    for_peer: bool = False
    secrets: Sequence[str] = ()


# Logins


class HeldLogin(TypedDict):
    user: str
    eauth: str
    start: float
    expire: float


class LoginTerms(HeldLogin):
    perms: list[Any]


class NewLogin(LoginTerms):
    token: str


class LogIn(Operation[NewLogin], op="auth.login"):
    eauth: ShortText
    username: ShortText
    password: Password
    source: ShortText = ""
    lifetime: Lifetime | None = None


class LogOut(Operation[None], op="auth.logout"):
    token: str
    source: ShortText = ""


class DescribeLogin(Operation[LoginTerms], op="auth.describe"):
    token: str
    source: ShortText = ""


class Authorise(Operation[None], op="auth.authorise"):
    """For what the API does by itself, so that it needs no verifier of its own."""

    area: Literal["runner", "wheel"]
    fun: str
    args: Sequence[Any]


class NoteRefusal(Operation[None], op="auth.note_refusal"):
    user: str
    reason: str
    source: ShortText


class Invite(Operation[str], op="auth.invite"):
    user: ShortText


class ListLogins(Operation[list[HeldLogin]], op="auth.list"): ...


class RevokeLogins(Operation[int], op="auth.revoke"):
    user: ShortText


# Minions


class ListAddresses(Operation[dict[str, str]], op="minions.addresses"): ...


class Agent(TypedDict):
    kind: Literal["native", "salt"]
    version: str | None
    connected: bool
    refused: NotRequired[str]


class ListAgents(Operation[dict[str, Agent]], op="minions.agents"):
    tgt: Any = "*"
    tgt_type: str = "glob"


class ReadCache(Stream[tuple[str, dict[str, Any], float | None]], op="minions.data"):
    """Each matching minion's id, its cached data, and when that last changed."""

    kind: CacheKind
    tgt: Any
    tgt_type: str = "glob"


class ClearCache(Operation[list[str]], op="minions.forget"):
    tgt: Any
    tgt_type: str
    kinds: list[CacheKind]
    mine_function: str | None = None


class PreviewPillar(Operation[dict[str, Any]], op="pillar.preview"):
    minion: str
    grains: dict[str, Any]
    saltenv: str | None
    pillarenv: str | None


class GetPillarTop(Operation[tuple[dict[str, Any], list[str]]], op="pillar.top"):
    """What the pillar's top file gives a minion, and its errors."""

    minion: str
    saltenv: str | None


# Events and the reactor


class PublishEvent(Operation[None], op="events.publish"):
    tag: str
    data: dict[Any, Any]
    secrets: Sequence[str] = ()


class GetEventCursor(Operation[int], op="events.cursor"): ...


class ListReactions(Operation[list[dict[str, list[str]]]], op="reactor.list"): ...


class AddReaction(Operation[bool], op="reactor.add"):
    pattern: str
    files: list[str]


class DeleteReaction(Operation[bool], op="reactor.delete"):
    pattern: str
